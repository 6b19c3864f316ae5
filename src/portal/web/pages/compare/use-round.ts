import type { Conversation } from '../../../../chat/conversation';
import { askEach, type Answer } from '../../../../submission/comparison';
import type { SubmissionRecord } from '../../../../submission/record';
import { asRequestError, client } from '../../client';
import { useKept } from '../../use-kept';

/** One message, and the members' answers to it so far. */
export interface Round {
  id: number;
  message: string;
  answers: Record<string, Answer | undefined>;
  /** The replies from before "Ask again". Each stays until a new one has come. */
  earlier: Record<string, string | undefined>;
}

interface Rounds {
  round: Round | null;
  isAsking: boolean;
  ask: (message: string, conversation: Partial<Conversation>) => void;
  stop: () => void;
  clear: () => void;
}

/** By the round's id. A round goes on while its reader is on another page. */
const running = new Map<number, AbortController>();

function repliesOf({ answers, earlier }: Round): Round['earlier'] {
  const replies = { ...earlier };
  for (const [id, answer] of Object.entries(answers)) {
    if (answer && 'text' in answer) replies[id] = answer.text;
  }
  return replies;
}

export function useRound(keptAs: string, members: SubmissionRecord[]): Rounds {
  const [round, setRound] = useKept<Round | null>(keptAs, null);

  async function ask(message: string, conversation: Partial<Conversation>): Promise<void> {
    const [id, stopper] = [Math.random(), new AbortController()];
    const { signal } = stopper;
    const reply = async (member: string): ReturnType<typeof client.chat> => {
      try {
        return await client.chat(member, conversation, () => {}, signal);
      } catch (error) {
        throw signal.aborted ? new Error('You stopped it.') : asRequestError(error);
      }
    };
    const add = (answers: Round['answers']): void =>
      setRound((last) => {
        if (last?.id === id) return { ...last, answers: { ...last.answers, ...answers } };
        // The round was cleared, as by signing out.
        stopper.abort();
        return last;
      });
    running.set(id, stopper);
    const earlier = round?.message === message ? repliesOf(round) : {};
    setRound({ id, message, answers: {}, earlier });
    await askEach(members, reply, (member, answer) => add({ [member]: answer }));
    running.delete(id);
    // Tells whichever page shows the round now that it has ended.
    add({});
  }

  const stopper = round ? running.get(round.id) : undefined;
  return {
    round,
    isAsking: !!stopper,
    ask: (message, conversation) => void ask(message, conversation),
    stop: () => stopper?.abort(),
    clear: () => setRound(null),
  };
}
