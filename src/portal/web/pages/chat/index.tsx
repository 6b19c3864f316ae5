import type { VNode } from 'preact';
import { whyNoChat } from '../../../../submission/gates/rules';
import { submissionAddress } from '../../addresses';
import { Composer } from '../../parts/conversation/composer';
import { PersonaCard, useCharacter } from '../../parts/conversation/persona';
import { Transcript } from '../../parts/conversation/transcript';
import { conversationOf } from '../../parts/conversation/turns';
import { Card, Page, Notice, Problem, Unloaded } from '../../parts/page';
import { StatusBadge } from '../../parts/submission';
import { Link } from '../../router';
import { useSession } from '../../session';
import { useSubmission } from '../../use-submission';
import { RatingCard } from './rating';
import { useChat } from './use-chat';

export function ChatPage({ id }: { id: string }): VNode {
  const { record, error } = useSubmission(id);
  const session = useSession();
  const character = useCharacter();
  const { persona, opening } = character;
  const chat = useChat(id, character);
  if (!record) return <Unloaded id={id} error={error} />;

  const { reply, turns, draft } = chat;
  const isReplying = draft !== undefined;
  const closure = whyNoChat(record, session);
  const isClosed = closure !== undefined;
  const isSettled = turns.length > 0 && !isReplying;
  const isAnswered = isSettled && turns.at(-1)?.from === 'bot';
  return (
    <Page
      title={`Chat with ${record.model_name}`}
      badge={<StatusBadge {...record} />}
      lead={<Link to={submissionAddress(id)}>Back to {id}</Link>}
    >
      {isClosed && <Notice tone="warn">{closure}</Notice>}
      {record.asleep && !isClosed && (
        <Notice tone="info">
          This model is asleep to make room for others. Your message wakes it, so the first reply
          takes longer.
        </Notice>
      )}
      <div class="columns">
        <div class="stack">
          <Card
            title="Chat"
            aside={
              <div class="row">
                <button class="quiet" disabled={!isSettled || isClosed} onClick={chat.retry}>
                  Regenerate
                </button>
                <button class="quiet" disabled={!isSettled} onClick={chat.clear}>
                  Clear
                </button>
              </div>
            }
          >
            <Transcript
              persona={persona}
              turns={[...opening, ...turns]}
              draft={draft}
              note="Paddock keeps this chat only if you rate it."
            />
            {chat.error && <Problem error={chat.error} onRetry={chat.retry} />}
            <Composer {...{ isReplying, isClosed }} onSend={chat.send} onStop={chat.stop} />
          </Card>
          <RatingCard
            id={id}
            conversation={isAnswered ? conversationOf(persona, [...opening, ...turns]) : undefined}
          />
        </div>
        <div class="stack">
          <PersonaCard character={character} isBusy={isReplying} onRestart={chat.clear} />
          <Card
            title="Model input"
            aside={
              reply && (
                <span class="hint">
                  {reply.input_tokens} tokens in, {reply.output_tokens} out
                </span>
              )
            }
          >
            {reply ? (
              <pre tabIndex={0}>{reply.model_input}</pre>
            ) : (
              <p class="muted">The exact text that the model read appears after each reply.</p>
            )}
          </Card>
        </div>
      </div>
    </Page>
  );
}
