import type { VNode } from 'preact';
import { noteOnCut } from '../../../../chat/truncation';
import { isHeld, whyNoChat } from '../../../../submission/gates/rules';
import type { SubmissionRecord } from '../../../../submission/record';
import { adviceFor, whoStopped } from '../../../../submission/stopped';
import { submissionAddress } from '../../addresses';
import type { Session } from '../../client';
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
  const chat = useChat(id, character, record?.status);
  if (!record) return <Unloaded id={id} error={error} />;

  const { chatId, input, turns, draft } = chat;
  const isReplying = draft !== undefined;
  const closure = whyClosed(record, session);
  const isClosed = closure !== undefined;
  const isSettled = turns.length > 0 && !isReplying;
  const answered = turns.slice(0, turns.findLastIndex(({ from }) => from === 'bot') + 1);
  return (
    <Page
      title={`Chat with ${record.model_name}`}
      badge={<StatusBadge {...record} />}
      lead={<Link to={submissionAddress(id)}>Back to {id}</Link>}
    >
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
              turns={[...opening, ...chat.shown]}
              draft={draft}
              note="This chat stays in this tab. Paddock keeps it only if you rate it."
            />
            {input?.truncated && <Notice tone="info">{noteOnCut(input.truncated)}</Notice>}
            {isClosed && <Notice tone="warn">{closure}</Notice>}
            {chat.error && !isClosed && <Problem error={chat.error} onRetry={chat.retry} />}
            <Composer
              isReplying={isReplying}
              obstacle={isClosed ? 'This model takes no messages now.' : undefined}
              onSend={chat.send}
              onStop={chat.stop}
            />
          </Card>
          <RatingCard
            key={chatId}
            {...{ id, chatId }}
            conversation={
              answered.length > 0 ? conversationOf(persona, [...opening, ...answered]) : undefined
            }
          />
        </div>
        <div class="stack">
          <PersonaCard character={character} isBusy={isReplying} onRestart={chat.clear} />
          <Card
            title="Model input"
            aside={
              input && (
                <span class="hint">
                  {input.input_tokens} tokens in
                  {input.output_tokens !== undefined && `, ${input.output_tokens} out`}
                </span>
              )
            }
          >
            {input?.model_input ? (
              <pre tabIndex={0}>{input.model_input}</pre>
            ) : (
              <p class="muted">
                {input
                  ? 'The function replied without a model.'
                  : 'The exact text that the model read appears with each reply.'}
              </p>
            )}
          </Card>
        </div>
      </div>
    </Page>
  );
}

function whyClosed(record: SubmissionRecord, reader: Session): string | undefined {
  const problem = whyNoChat(record, reader);
  if (!problem || isHeld(record)) return problem;
  const cause = whoStopped(record) ?? `${record.submission_id} is ${record.status}.`;
  return `${cause} ${adviceFor(record, reader)}`;
}
