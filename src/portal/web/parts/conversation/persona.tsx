import type { VNode } from 'preact';
import { useId, useRef, useState } from 'preact/hooks';
import {
  CARD_EXTENSIONS,
  CARD_FORMS,
  MAX_CARD_BYTES,
  notesOn,
  parseCard,
  type Card as CharacterCard,
  openingOf,
} from '../../../../chat/cards';
import type { Conversation } from '../../../../chat/conversation';
import { SAMPLE_PERSONA } from '../../../../chat/sample';
import { describeError } from '../../../../platform/refusal';
import { type Binding, Field } from '../field';
import { Card } from '../page';
import { namesOf, type Persona, type Turn } from './turns';
import { useKeptHere } from './use-kept-here';

interface State {
  persona: Persona;
  card?: CharacterCard;
  greeting: number;
}

export interface Character extends State {
  /** The card's greeting, which comes before the user's first message. */
  opening: Turn[];
  edit: (persona: Persona) => void;
  load: (card: CharacterCard) => void;
  unload: () => void;
  greet: (greeting: number) => void;
}

const NO_CARD: State = { persona: SAMPLE_PERSONA, greeting: 0 };

function fill(card: CharacterCard, persona: Persona, greeting?: number): Conversation {
  const { bot, user } = namesOf(persona);
  return openingOf(card, { bot_name: bot, user_name: user }, greeting);
}

/** Who the model plays: what was typed, or a character card. */
export function useCharacter(): Character {
  const [state, setState] = useKeptHere('character', NO_CARD);
  const { persona, card, greeting } = state;
  const filled = card && fill(card, persona, greeting);
  return {
    ...state,
    opening: filled?.chat_history.map(({ message }) => ({ from: 'bot', text: message })) ?? [],
    unload: () => setState(NO_CARD),
    greet: (greeting) => setState({ ...state, greeting }),
    edit(edited) {
      // Put the new names into the card's text, unless the user has edited it.
      const follow = (key: 'memory' | 'prompt'): string =>
        card && edited[key] === filled?.[key] ? fill(card, edited)[key] : edited[key];
      const texts = { memory: follow('memory'), prompt: follow('prompt') };
      setState({ ...state, persona: { ...edited, ...texts } });
    },
    load(card) {
      const named = { ...persona, bot_name: card.name };
      const { memory, prompt } = fill(card, named);
      setState({ card, persona: { ...named, memory, prompt }, greeting: 0 });
    },
  };
}

/** A card's texts are much longer than typed ones. */
const rowsFor = (text: string, least: number): number => (text.length > 120 ? 6 : least);

interface CardPickerProps {
  character: Character;
  isBusy: boolean;
  /** Called when another card or greeting makes the conversation so far meaningless. */
  onRestart: () => void;
}

export function PersonaCard(props: CardPickerProps): VNode {
  return (
    <Card title="Persona">
      <CardPicker {...props} />
      <PersonaFields {...props.character} />
    </Card>
  );
}

function PersonaFields({ persona: value, edit: onValue }: Character): VNode {
  const bind = (name: keyof Persona): Binding => ({
    value: value[name],
    onValue: (text) => onValue({ ...value, [name]: text }),
  });
  const { bot, user } = namesOf(value);
  const clash = bot === user ? 'A shared name may confuse the model.' : undefined;
  return (
    <>
      <div class="fields">
        <Field label="Character" {...bind('bot_name')} />
        <Field label="You" hint={clash} {...bind('user_name')} />
      </div>
      <Field
        label="Memory"
        hint="Who the character is."
        rows={rowsFor(value.memory, 3)}
        {...bind('memory')}
      />
      <Field
        label="Scene"
        hint="Sent as the prompt."
        rows={rowsFor(value.prompt, 2)}
        {...bind('prompt')}
      />
    </>
  );
}

function CardPicker({ character, isBusy, onRestart }: CardPickerProps): VNode {
  const { card, greeting } = character;
  const [error, setError] = useState<string>();
  const id = useId();
  const picker = useRef<HTMLInputElement>(null);

  async function pick(input: HTMLInputElement): Promise<void> {
    const file = input.files?.[0];
    if (!file) return;
    try {
      const bytes = new Uint8Array(await file.slice(0, MAX_CARD_BYTES + 1).arrayBuffer());
      character.load(await parseCard(bytes, file.name));
      setError(undefined);
      onRestart();
    } catch (problem) {
      setError(describeError(problem));
      // Clear the input, or picking the same file again would fire no event.
      input.value = '';
    }
  }

  function remove(): void {
    character.unload();
    setError(undefined);
    onRestart();
    if (picker.current) picker.current.value = '';
    picker.current?.focus();
  }

  // After a reload the input shows no file, so the note names the card.
  const notes = card
    ? [`${card.name}'s card is in use.`, ...notesOn(card)]
    : [`${CARD_FORMS}. A new card starts the chat over.`];
  const greetings = card?.greetings.map((_, index, { length }) => `${index + 1} of ${length}`);
  return (
    <fieldset class="card-picker" disabled={isBusy}>
      <div class="field">
        <label for={id}>Character card</label>
        <div class="picked">
          <input
            ref={picker}
            id={id}
            type="file"
            accept={[...CARD_EXTENSIONS, '.jpg', '.jpeg'].join()}
            aria-invalid={error ? true : undefined}
            aria-describedby={`${id}-note`}
            onChange={({ currentTarget }) => void pick(currentTarget)}
          />
          {card && (
            <button class="quiet" onClick={remove}>
              Remove
            </button>
          )}
        </div>
        <p id={`${id}-note`} class={error ? 'error' : 'hint'} role={error ? 'alert' : undefined}>
          {error ?? notes.join(' ')}
        </p>
      </div>
      {card?.creatorNotes && (
        <details>
          <summary>Creator's notes</summary>
          <p class="hint">{card.creatorNotes}</p>
        </details>
      )}
      {greetings && greetings.length > 1 && (
        <Field
          label="Greeting"
          hint="Another one starts the chat over."
          options={Object.fromEntries(greetings.entries())}
          value={`${greeting}`}
          onValue={(chosen) => {
            character.greet(Number(chosen));
            onRestart();
          }}
        />
      )}
    </fieldset>
  );
}
