import type { VNode } from 'preact';
import { noteOnCut } from '../../../../chat/truncation';
import { describeSettings } from '../../../../submission/setting-text';
import { Composer } from '../../parts/conversation/composer';
import { PersonaCard, useCharacter } from '../../parts/conversation/persona';
import { Message } from '../../parts/conversation/transcript';
import { conversationOf, namesOf, type Turn } from '../../parts/conversation/turns';
import { Card } from '../../parts/page';
import type { Members } from './members';
import { type Round, useRound } from './use-round';

/** Every member's reply to one conversation. Each message starts a new conversation. */
export function Replies({ records, sides, keptAs }: Members & { keptAs: string }): VNode {
  const character = useCharacter();
  const { persona, opening } = character;
  const { round, isAsking, ask, stop, clear } = useRound(keptAs, records);
  const turnsWith = (text: string): Turn[] => [...opening, { from: 'user', text }];
  const send = (message: string): void => ask(message, conversationOf(persona, turnsWith(message)));

  return (
    <div class="columns battle">
      <Card
        title="Replies"
        aside={
          round && (
            <button class="quiet" disabled={isAsking} onClick={() => send(round.message)}>
              Ask again
            </button>
          )
        }
      >
        <Composer isReplying={isAsking} onSend={send} onStop={stop} />
        {!round && (
          <p class="muted">
            Each of them answers the same message. Only this tab keeps the replies.
          </p>
        )}
        <div class="asked">
          {(round ? turnsWith(round.message) : opening).map((turn) => (
            <Message {...turn} name={namesOf(persona)[turn.from]} />
          ))}
        </div>
        {round && (
          <div class="answers" aria-busy={isAsking} aria-live="polite">
            {sides.map(({ submission_id: id, settings }) => (
              <article class="reply" key={id}>
                <header>
                  <h3>{id}</h3>
                  <span class="hint">{describeSettings(settings)}</span>
                </header>
                <AnswerText {...{ id, round, isAsking }} />
              </article>
            ))}
          </div>
        )}
      </Card>
      <PersonaCard character={character} isBusy={isAsking} onRestart={clear} />
    </div>
  );
}

function AnswerText(props: { id: string; round: Round; isAsking: boolean }): VNode {
  const { id, round, isAsking } = props;
  const answer = round.answers[id];
  const text = answer && 'text' in answer ? answer.text : round.earlier[id];
  const lack = text === undefined ? 'No reply.' : 'No new reply.';
  return (
    <>
      {text !== undefined && <p>{text.trim() || <em>An empty reply</em>}</p>}
      {answer && 'text' in answer && answer.truncated && (
        <span class="hint">{noteOnCut(answer.truncated)}</span>
      )}
      {!answer && <p class="muted">{isAsking ? 'Waiting…' : `${lack} Ask again to get one.`}</p>}
      {answer && 'error' in answer && (
        <p class="error">
          {lack} {answer.error}
        </p>
      )}
    </>
  );
}
