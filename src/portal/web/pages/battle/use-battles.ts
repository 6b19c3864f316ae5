import { useState } from 'preact/hooks';
import type { Battle, EndedBattle, Winner } from '../../../../arena/types';
import { asRequestError, client, type RequestError } from '../../client';
import type { Character } from '../../parts/conversation/persona';
import { conversationOf, type Turn } from '../../parts/conversation/turns';
import { useKept } from '../../use-kept';
import { useStoppable } from '../../use-request';

/** A battle that has expired may have been deleted, with its names. */
export type Verdict = Pick<EndedBattle, 'winner'> & Partial<EndedBattle>;

interface Kept {
  /** The conversation, up to the message that the battle answers. */
  turns: Turn[];
  battle?: Battle;
  /** The submissions that the battle was aimed at. */
  aim?: string;
  verdict?: Verdict;
}

interface Request {
  isWaiting?: boolean;
  error?: RequestError;
}

interface Battles extends Omit<Kept, 'aim'>, Request {
  send: (text: string) => void;
  /** Asks for another pair of replies to the same message. The last pair stays if that fails. */
  retry: () => void;
  vote: (winner: Winner) => Promise<void>;
  stop: () => void;
  clear: () => void;
}

export function useBattles({ persona, opening }: Character, submissions?: string[]): Battles {
  const [kept, keep] = useKept<Kept>('battle', { turns: [] });
  const [request, setRequest] = useState<Request>({});
  const { begin, stop } = useStoppable();
  const aim = submissions?.toSorted().join();

  async function start(turns: Turn[]): Promise<void> {
    const signal = begin();
    setRequest({ isWaiting: true });
    try {
      const conversation = conversationOf(persona, [...opening, ...turns]);
      keep({ turns, aim, battle: await client.battle({ ...conversation, submissions }, signal) });
      setRequest({});
    } catch (error) {
      setRequest({ error: signal.aborted ? undefined : asRequestError(error) });
    }
  }

  const { turns, verdict } = kept;
  // A voter must not take an open pair from another draw for the two that the page names.
  const battle = !request.isWaiting && (verdict || kept.aim === aim) ? kept.battle : undefined;
  const chosen = battle?.[verdict?.winner === 'right' ? 'right' : 'left'];
  return {
    ...{ turns, battle, verdict, stop },
    ...request,
    send(text) {
      const reply: Turn[] = chosen === undefined ? [] : [{ from: 'bot', text: chosen.trim() }];
      const longer: Turn[] = [...turns, ...reply, { from: 'user', text }];
      keep({ turns: longer });
      void start(longer);
    },
    retry: () => void start(turns),
    clear() {
      keep({ turns: [] });
      setRequest({});
    },
    async vote(winner) {
      if (!battle) return;
      const id = battle.battle_id;
      const verdict = await client.vote(id, winner).catch((error) => findVerdict(id, error));
      keep((last) => (last.battle?.battle_id === id ? { ...last, verdict } : last));
      setRequest(({ isWaiting }) => ({ isWaiting }));
    },
  };
}

/** A vote that failed may have been counted all the same, or have come too late. */
async function findVerdict(id: string, failure: unknown): Promise<Verdict> {
  try {
    return await client.battleResult(id);
  } catch (error) {
    if (asRequestError(error).status === 404) return { winner: null };
    throw failure;
  }
}
