import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Battle, BattleResult, Winner } from '../../../../arena/types';
import { BATTLE, ERASE, SUBMIT } from '../../addresses';
import { client, asRequestError, type RequestError } from '../../client';
import { Composer } from '../../parts/conversation/composer';
import { PersonaCard, useCharacter, type Character } from '../../parts/conversation/persona';
import { Transcript } from '../../parts/conversation/transcript';
import { conversationOf, type Turn } from '../../parts/conversation/turns';
import { Card, Page, Empty, Loading, Notice, Problem } from '../../parts/page';
import { Link, useAddress } from '../../router';
import { useRequest, useStoppable } from '../../use-request';
import { Ballot } from './ballot';

const DEPLOYED = new URLSearchParams({ status: 'deployed', limit: '1' });

interface State {
  /** The conversation, up to the message that the battle answers. */
  turns: Turn[];
  isWaiting?: boolean;
  battle?: Battle;
  verdict?: BattleResult;
  error?: RequestError;
}

interface Battles extends State {
  send: (text: string) => void;
  /** Asks for another pair of replies to the same message. */
  retry: () => void;
  vote: (winner: Winner) => Promise<void>;
  stop: () => void;
  clear: () => void;
}

export function BattlePage(): VNode {
  const { value, error, reload } = useRequest('', (signal) => client.search(DEPLOYED, signal));
  const ids = useAddress().searchParams.getAll('id');
  const aim = ids.length > 0 ? ids : undefined;
  return (
    <Page
      title="Battle"
      lead="Two unnamed models answer you. Pick the better reply."
      actions={<Link to={ERASE}>Erase conversations</Link>}
    >
      {aim && (
        <Notice tone="info">
          <p>
            Only {aim.join(' and ')} answer, in random order. These votes count in the ratings, but
            retire neither. <Link to={BATTLE}>Draw from all models</Link>
          </p>
        </Notice>
      )}
      {error && <Problem error={error} onRetry={reload} />}
      {!value && !error && <Loading what="the arena" />}
      {value && (value.total < 2 ? <TooFew count={value.total} /> : <Arena aim={aim} />)}
    </Page>
  );
}

function TooFew({ count }: { count: number }): VNode {
  return (
    <div class="card">
      <Empty title="A battle needs two deployed models">
        <p>{count === 0 ? 'None is' : 'Only one is'} deployed now.</p>
        <Link to={SUBMIT}>Submit a model</Link>
      </Empty>
    </div>
  );
}

function Arena({ aim }: { aim?: string[] }): VNode {
  const character = useCharacter();
  const { persona, opening } = character;
  const box = useRef<HTMLDivElement>(null);
  const battles = useBattles(character, aim);
  const { turns, battle, verdict, isWaiting = false } = battles;
  const isSettled = turns.length > 0 && !isWaiting;
  const isVoting = !!battle && !verdict;
  useLayoutEffect(() => {
    if (!isVoting && turns.length > 0) box.current?.querySelector('textarea')?.focus();
  }, [isVoting]);

  return (
    <div class="columns battle" ref={box}>
      <Card
        title="Conversation"
        aside={
          <div class="row">
            <button class="quiet" disabled={!isSettled || !!verdict} onClick={battles.retry}>
              Another pair
            </button>
            <button class="quiet" disabled={!isSettled} onClick={battles.clear}>
              Clear
            </button>
          </div>
        }
      >
        <Transcript
          persona={persona}
          turns={[...opening, ...turns]}
          note="Your votes rate the models."
        />
        {isWaiting && <Loading what="two replies" />}
        {battle && <Ballot key={battle.battle_id} {...{ battle, verdict }} onVote={battles.vote} />}
        {battles.error && <Problem error={battles.error} onRetry={battles.retry} />}
        <Composer
          isReplying={isWaiting}
          isClosed={isVoting}
          onSend={battles.send}
          onStop={battles.stop}
        />
      </Card>
      <PersonaCard character={character} isBusy={isWaiting} onRestart={battles.clear} />
    </div>
  );
}

function useBattles({ persona, opening }: Character, submissions?: string[]): Battles {
  const [state, setState] = useState<State>({ turns: [] });
  const { begin, stop } = useStoppable();

  async function start(turns: Turn[]): Promise<void> {
    const signal = begin();
    setState({ turns, isWaiting: true });
    try {
      const conversation = conversationOf(persona, [...opening, ...turns]);
      setState({ turns, battle: await client.battle({ ...conversation, submissions }, signal) });
    } catch (error) {
      setState({ turns, error: signal.aborted ? undefined : asRequestError(error) });
    }
  }

  const { turns, battle, verdict } = state;
  const chosen = battle?.[verdict?.winner === 'right' ? 'right' : 'left'];
  const kept: Turn[] = chosen === undefined ? [] : [{ from: 'bot', text: chosen.trim() }];
  return {
    ...state,
    stop,
    send: (text) => void start([...turns, ...kept, { from: 'user', text }]),
    retry: () => void start(turns),
    clear: () => setState({ turns: [] }),
    async vote(winner) {
      if (!battle) return;
      const verdict = await client.vote(battle.battle_id, winner);
      setState((last) => (last.battle === battle ? { ...last, verdict } : last));
    },
  };
}
