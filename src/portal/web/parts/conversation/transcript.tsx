import type { VNode } from 'preact';
import { Empty } from '../page';
import { Scroller } from '../scroller';
import { namesOf, type Persona, type Turn } from './turns';

interface TranscriptProps {
  persona: Persona;
  turns: readonly Turn[];
  /** Shown before the first message. It says what the chat will be used for. */
  note: string;
  /** The reply that is being written. */
  draft?: string;
}

export function Transcript({ persona, turns, note, draft }: TranscriptProps): VNode {
  const names = namesOf(persona);
  return (
    <Scroller class="transcript" label="Conversation" isSpoken>
      {turns.length === 0 && <Empty title={`Say something to ${names.bot}`}>{note}</Empty>}
      {turns.map((turn, index) => (
        <Message key={index} {...turn} name={names[turn.from]} />
      ))}
      {draft !== undefined && (
        <Message key="draft" from="bot" name={names.bot} text={draft} isDraft />
      )}
    </Scroller>
  );
}

/** A draft is hidden from screen readers, which get the reply once, when it is whole. */
export function Message(props: Turn & { name: string; isDraft?: boolean }): VNode {
  const { from, name, text, isDraft, isUnfinished } = props;
  return (
    <div class={`message ${from} ${isDraft ? 'draft' : 'said'}`} aria-hidden={isDraft}>
      <span class="hint">
        {name}
        {isUnfinished && ' (unfinished)'}
      </span>
      <p>{text || (!isDraft && <em>An empty reply</em>)}</p>
    </div>
  );
}
