import type { VNode } from 'preact';
import type { Conversation } from '../../../../chat/conversation';
import { client } from '../../client';
import { Field } from '../../parts/field';
import { Card, Problem } from '../../parts/page';
import { Thumb } from '../../parts/thumb';
import { useKept } from '../../use-kept';
import { useAction } from '../../use-request';

interface Rating {
  chatId?: string;
  isUp?: boolean;
  text: string;
  /** What was last sent, to tell whether anything has changed since. */
  sent?: string;
}

interface RatingProps {
  id: string;
  chatId?: string;
  /** Up to the last reply. Absent until there is one. */
  conversation?: Conversation;
}

/** A chat has one rating, which its user may change. */
export function RatingCard({ id, chatId, conversation }: RatingProps): VNode {
  const [kept, keep] = useKept<Rating>(`chat/${id}/rating`, { text: '' });
  const rating = kept.chatId === chatId ? kept : { chatId, text: '' };
  const { isUp, text, sent } = rating;
  const { run, error, isBusy } = useAction();
  const messages = conversation?.chat_history.map(({ message }) => message);
  const said = JSON.stringify([isUp, text.trim(), messages?.length, messages?.at(-1)]);

  function send(event: Event): void {
    event.preventDefault();
    if (!conversation || isUp === undefined || sent === said) return;
    run(async () => {
      await client.addFeedback(id, {
        conversation,
        chat_id: chatId,
        thumbs_up: isUp,
        text: text.trim() || undefined,
      });
      keep((last) => (last.chatId === chatId ? { ...last, sent: said } : last));
    });
  }

  function status(): string {
    if (!conversation) return 'After a reply, you can tell the developer how it went.';
    if (!sent)
      return "Feedback shares this chat, its memory and its scene with the model's developer.";
    return sent === said
      ? 'Thank you. Your feedback was sent, and you can still change it.'
      : 'This replaces your earlier feedback on this chat.';
  }

  return (
    <Card title="Rate this chat">
      {conversation && (
        <form class="stack" onSubmit={send}>
          <div class="row">
            {[true, false].map((up) => (
              <button
                type="button"
                aria-pressed={isUp === up}
                onClick={() => keep({ ...rating, isUp: up })}
              >
                <Thumb isUp={up} />
              </button>
            ))}
          </div>
          {isUp !== undefined && (
            <>
              <Field
                label="Comment"
                hint="Optional."
                rows={2}
                value={text}
                onValue={(text) => keep({ ...rating, text })}
              />
              {error && <Problem error={error} />}
              <button class="primary" aria-disabled={isBusy || sent === said}>
                {sent ? 'Update feedback' : 'Send feedback'}
              </button>
            </>
          )}
        </form>
      )}
      <p class={conversation ? 'hint' : 'muted'} role="status">
        {status()}
      </p>
    </Card>
  );
}
