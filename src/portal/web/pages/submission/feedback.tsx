import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Feedback, FeedbackEntry } from '../../../../arena/types';
import { ERASE } from '../../addresses';
import { client } from '../../client';
import { Message } from '../../parts/conversation/transcript';
import { Card, Loading, Problem } from '../../parts/page';
import { Thumb } from '../../parts/thumb';
import { Time } from '../../parts/time';
import { Link } from '../../router';
import { useRequest } from '../../use-request';

const FIRST_SHOWN = 5;

export function FeedbackCard({ id }: { id: string }): VNode {
  const { value, error, reload } = useRequest(id, (signal) => client.feedback(id, null, signal));
  return (
    <Card
      title="Feedback"
      aside={
        value && (
          <span class="hint">
            {value.thumbs_up} up, {value.thumbs_down} down
          </span>
        )
      }
    >
      {error && <Problem error={error} onRetry={reload} />}
      {!value && !error && <Loading what="the feedback" />}
      {value && value.thumbs_up + value.thumbs_down === 0 && (
        <p class="muted">Nobody has rated a chat yet.</p>
      )}
      {value && <FeedbackItems id={id} page={value} limit={FIRST_SHOWN} />}
      {value && value.thumbs_up + value.thumbs_down > 0 && (
        <p class="hint">
          The counts include chats that have expired or were <Link to={ERASE}>erased</Link>.
        </p>
      )}
    </Card>
  );
}

/** One page of feedback. Later pages load on request. */
function FeedbackItems(props: { id: string; page: Feedback; limit?: number }): VNode {
  const { id, page } = props;
  const [limit, setLimit] = useState(props.limit);
  const [wantsNext, setWantsNext] = useState(false);
  const next = useRequest(wantsNext ? id : null, (signal) =>
    client.feedback(id, page.next, signal),
  );
  const entries = Object.values(page.feedback);
  const isCut = entries.length > (limit ?? Infinity);
  return (
    <>
      {entries.slice(0, limit).map((entry) => (
        <FeedbackItem key={entry.conversation_id} {...entry} />
      ))}
      {next.error && <Problem error={next.error} onRetry={next.reload} />}
      {next.value ? (
        <FeedbackItems id={id} page={next.value} />
      ) : (
        (isCut || page.next !== null) && (
          <div class="row">
            <button onClick={() => (isCut ? setLimit(undefined) : setWantsNext(true))}>
              Show more
            </button>
          </div>
        )
      )}
    </>
  );
}

function FeedbackItem({ thumbs_up, text, memory, prompt, messages }: FeedbackEntry): VNode {
  const sentAt = messages.at(-1)?.sent_date;
  return (
    <div class="remark">
      <div class="row">
        <span class={`badge ${thumbs_up ? 'deployed' : 'failed'}`}>
          <Thumb isUp={thumbs_up} />
        </span>
        <span class="hint">{sentAt && <Time at={sentAt} />}</span>
      </div>
      {text && <p>{text}</p>}
      <details>
        <summary>The chat</summary>
        <div class="transcript" role="group" aria-label="The chat" tabIndex={0}>
          {Object.entries({ Memory: memory, Scene: prompt }).map(
            ([name, setting]) =>
              setting && (
                <p key={name} class="setting hint">
                  <strong>{name}:</strong> {setting}
                </p>
              ),
          )}
          {messages.map(({ sender, content }) => (
            <Message
              from={sender.uid.includes('_bot') ? 'bot' : 'user'}
              name={sender.name}
              text={content}
            />
          ))}
        </div>
      </details>
    </div>
  );
}
