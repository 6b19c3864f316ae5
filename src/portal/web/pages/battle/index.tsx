import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Winner } from '../../../../arena/types';
import { noteOnCut } from '../../../../chat/truncation';
import { BATTLE, ERASE, SUBMIT } from '../../addresses';
import { client } from '../../client';
import { Composer } from '../../parts/conversation/composer';
import { PersonaCard, useCharacter } from '../../parts/conversation/persona';
import { Transcript } from '../../parts/conversation/transcript';
import { Card, Page, Empty, Loading, Notice, Problem } from '../../parts/page';
import { Link, useAddress } from '../../router';
import { useRequest } from '../../use-request';
import { Ballot } from './ballot';
import { useBattles } from './use-battles';

const DEPLOYED = new URLSearchParams({ status: 'deployed', limit: '1' });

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
      {value && <Arena aim={aim} deployed={value.total} onRefused={reload} />}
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

function Arena(props: { aim?: string[]; deployed: number; onRefused: () => void }): VNode {
  const { aim, deployed, onRefused } = props;
  const character = useCharacter();
  const { persona, opening } = character;
  const box = useRef<HTMLDivElement>(null);
  const battles = useBattles(character, aim);
  const { turns, battle, verdict, error, isWaiting = false } = battles;
  const isSettled = turns.length > 0 && !isWaiting;
  const isVoting = !!battle && !verdict;
  const isTooFew = deployed < 2;
  // Asking again at once cannot mend a conflict, such as a model that has left.
  const isRefused = error?.status === 409;
  useEffect(() => void (isRefused && onRefused()), [isRefused]);
  if (isTooFew && turns.length === 0) return <TooFew count={deployed} />;

  async function vote(winner: Winner): Promise<void> {
    await battles.vote(winner);
    box.current?.querySelector('textarea')?.focus();
  }

  function obstacle(): string | undefined {
    if (isVoting) return 'Vote before you send another message.';
    return isTooFew ? 'Wait until two models are deployed.' : undefined;
  }

  return (
    <div class="columns battle" ref={box}>
      <Card
        title="Conversation"
        aside={
          <div class="row">
            <button
              class="quiet"
              disabled={!isSettled || !!verdict?.winner || isTooFew}
              onClick={battles.retry}
            >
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
        {battle && <Ballot key={battle.battle_id} {...{ battle, verdict }} onVote={vote} />}
        {battle?.truncated && (
          <Notice tone="info">{noteOnCut(battle.truncated, 'at least one model')}</Notice>
        )}
        {error && <Problem error={error} onRetry={isRefused ? undefined : battles.retry} />}
        {isTooFew && <TooFew count={deployed} />}
        <Composer
          isReplying={isWaiting}
          obstacle={obstacle()}
          onSend={battles.send}
          onStop={battles.stop}
        />
      </Card>
      <PersonaCard character={character} isBusy={isWaiting} onRestart={battles.clear} />
    </div>
  );
}
