import { useEffect, useState } from 'preact/hooks';
import type { ModelInput } from '../../../../chat/record';
import type { Status } from '../../../../submission/status';
import { asRequestError, client, type RequestError } from '../../client';
import type { Character } from '../../parts/conversation/persona';
import { conversationOf, type Turn } from '../../parts/conversation/turns';
import { useKept } from '../../use-kept';
import { useStoppable } from '../../use-request';

interface Kept {
  /** Tells this chat from the next, from its first message on. */
  chatId?: string;
  turns: Turn[];
  /** As much of a reply as has come. It stays if the reply ends early. */
  draft?: string;
  input?: ModelInput & { output_tokens?: number };
}

interface Chat extends Pick<Kept, 'chatId' | 'turns' | 'input'> {
  /** `turns`, without a reply that is being regenerated, or with the start of one that failed. */
  shown: Turn[];
  /** The reply that is being written. */
  draft?: string;
  error?: RequestError;
  send: (text: string) => void;
  /** Asks for another reply to the last thing that the user said. Only a whole one replaces the last. */
  retry: () => void;
  stop: () => void;
  clear: () => void;
}

/** `crypto.randomUUID` is missing on a portal that is reached without TLS. */
const newChatId = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

const unanswered = (turns: Turn[]): Turn[] =>
  turns.at(-1)?.from === 'bot' ? turns.slice(0, -1) : turns;

export function useChat(id: string, { persona, opening }: Character, status?: Status): Chat {
  const [kept, keep] = useKept<Kept>(`chat/${id}`, { turns: [] });
  const [{ isReplying, error }, setRequest] = useState<{
    isReplying?: boolean;
    error?: RequestError;
  }>({});
  const { begin, stop } = useStoppable();
  // An error about a deactivation must not outlast the redeploy.
  useEffect(() => setRequest(({ isReplying }) => ({ isReplying })), [status]);

  async function answer(turns: Turn[]): Promise<void> {
    const signal = begin();
    const chatId = kept.chatId ?? newChatId();
    const asked = unanswered(turns);
    const change = (fields: Partial<Kept>): void =>
      keep((last) => (last.chatId === chatId ? { ...last, ...fields } : last));
    let draft = '';
    keep({ chatId, turns, input: kept.input });
    setRequest({ isReplying: true });
    try {
      const { model_output, ...input } = await client.chat(
        id,
        conversationOf(persona, [...opening, ...asked]),
        (piece) => change({ draft: (draft = (draft + piece).trimStart()) }),
        signal,
        (input) => change({ input }),
      );
      const reply: Turn = { from: 'bot', text: model_output.trim() };
      change({ turns: [...asked, reply], draft: undefined, input });
      setRequest({});
    } catch (thrown) {
      setRequest({ error: signal.aborted ? undefined : asRequestError(thrown) });
    }
  }

  const unfinished: Turn[] =
    kept.draft && !isReplying ? [{ from: 'bot', text: kept.draft.trim(), isUnfinished: true }] : [];
  // The chat goes on from an unfinished reply only if there is no other.
  const turns = kept.turns.at(-1)?.from === 'bot' ? kept.turns : [...kept.turns, ...unfinished];
  return {
    ...{ chatId: kept.chatId, input: kept.input, turns, error, stop },
    shown: isReplying ? unanswered(turns) : [...kept.turns, ...unfinished],
    draft: isReplying ? (kept.draft ?? '') : undefined,
    send: (text) => void answer([...turns, { from: 'user', text }]),
    retry: () => void answer(turns),
    clear() {
      keep({ turns: [] });
      setRequest({});
    },
  };
}
