import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Battle, BattleResult, Winner } from '../../../../arena/types';
import { LEADERBOARD, submissionAddress } from '../../addresses';
import { Problem } from '../../parts/page';
import { Link } from '../../router';
import { useAction } from '../../use-request';

const LETTERS = { left: 'A', right: 'B' };
const CHOICES: { winner: Winner; key: string; name: string }[] = [
  { winner: 'left', key: '1', name: 'A is better' },
  { winner: 'tie', key: '0', name: 'Tie' },
  { winner: 'right', key: '2', name: 'B is better' },
];

interface BallotProps {
  battle: Battle;
  verdict?: BattleResult;
  onVote: (winner: Winner) => Promise<void>;
}

/** Takes the focus when it appears. Its keyboard shortcuts work only while it has the focus. */
export function Ballot({ battle, verdict, onVote }: BallotProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  const { run, error, isBusy } = useAction();
  useLayoutEffect(() => box.current?.focus(), []);

  function voteByKey(event: KeyboardEvent): void {
    const choice = CHOICES.find(({ key }) => key === event.key);
    if (!choice || verdict || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    run(() => onVote(choice.winner));
  }

  return (
    <div
      ref={box}
      class="ballot"
      role="group"
      aria-label="Two replies"
      tabIndex={-1}
      onKeyDown={voteByKey}
    >
      <div class="replies">
        <Reply side="left" text={battle.left} verdict={verdict} />
        <Reply side="right" text={battle.right} verdict={verdict} />
      </div>
      {!verdict && (
        <div class="choices">
          {CHOICES.map(({ winner, key, name }) => (
            <button
              key={winner}
              aria-keyshortcuts={key}
              aria-disabled={isBusy}
              onClick={() => run(() => onVote(winner))}
            >
              {name} <kbd aria-hidden="true">{key}</kbd>
            </button>
          ))}
        </div>
      )}
      {error && <Problem error={error} />}
      <p class="hint" role="status">
        {verdict ? <Outcome {...verdict} /> : 'Names show after your vote.'}
      </p>
    </div>
  );
}

function Reply(props: { side: 'left' | 'right'; text: string; verdict?: BattleResult }): VNode {
  const { side, text, verdict } = props;
  const title = `Reply ${LETTERS[side]}`;
  const hasWon = verdict?.winner === side;
  return (
    <article class={hasWon ? 'reply won' : 'reply'} aria-label={title}>
      <div class="card-head">
        <h3>{title}</h3>
        {hasWon && <span class="badge deployed">Your pick</span>}
        {verdict?.winner === 'tie' && <span class="badge">Tie</span>}
      </div>
      <p>{text.trim()}</p>
      {verdict && (
        <Link to={submissionAddress(verdict[side].submission_id)}>{verdict[side].model_name}</Link>
      )}
    </article>
  );
}

function Outcome({ winner }: BattleResult): VNode {
  return (
    <>
      Your vote is on the <Link to={LEADERBOARD}>leaderboard</Link>. The chat goes on from reply{' '}
      {LETTERS[winner === 'right' ? 'right' : 'left']}, with a new draw.
    </>
  );
}
