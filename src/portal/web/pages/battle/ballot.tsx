import type { VNode } from 'preact';
import type { Battle, Winner } from '../../../../arena/types';
import { LEADERBOARD, submissionAddress } from '../../addresses';
import { Problem } from '../../parts/page';
import { Link } from '../../router';
import { useAction } from '../../use-request';
import type { Verdict } from './use-battles';

const LETTERS = { left: 'A', right: 'B' };
const CHOICES: { winner: Winner; key: string; name: string }[] = [
  { winner: 'left', key: '1', name: 'A is better' },
  { winner: 'tie', key: '0', name: 'Tie' },
  { winner: 'right', key: '2', name: 'B is better' },
];

interface BallotProps {
  battle: Battle;
  verdict?: Verdict;
  onVote: (winner: Winner) => Promise<void>;
}

/** A vote is for good, so this never takes the focus, and its keys work only on its buttons. */
export function Ballot({ battle, verdict, onVote }: BallotProps): VNode {
  const { run, error, isBusy } = useAction();

  function voteByKey(event: KeyboardEvent): void {
    const choice = CHOICES.find(({ key }) => key === event.key);
    if (!choice || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    run(() => onVote(choice.winner));
  }

  return (
    <div class="ballot" role="group" aria-label="Two replies">
      <div class="replies">
        <Reply side="left" text={battle.left} verdict={verdict} />
        <Reply side="right" text={battle.right} verdict={verdict} />
      </div>
      {!verdict && (
        <div class="choices" onKeyDown={voteByKey}>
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
        {verdict ? (
          <Outcome {...verdict} />
        ) : (
          <>
            Names show after your vote.
            <span class="keys">
              {' '}
              From the message box, Shift+Tab reaches the buttons and their keys.
            </span>
          </>
        )}
      </p>
    </div>
  );
}

function Reply(props: { side: 'left' | 'right'; text: string; verdict?: Verdict }): VNode {
  const { side, text, verdict } = props;
  const title = `Reply ${LETTERS[side]}`;
  const writer = verdict?.[side];
  const hasWon = verdict?.winner === side;
  return (
    <article class={hasWon ? 'reply won' : 'reply'} aria-label={title}>
      <div class="card-head">
        <h3>{title}</h3>
        {hasWon && <span class="badge deployed">Your pick</span>}
        {verdict?.winner === 'tie' && <span class="badge">Tie</span>}
      </div>
      <p>{text.trim()}</p>
      {writer && <Link to={submissionAddress(writer.submission_id)}>{writer.model_name}</Link>}
    </article>
  );
}

function Outcome({ winner, left }: Verdict): VNode {
  if (!winner) {
    return (
      <>
        This battle has expired, so your vote was not counted
        {left ? '' : ' and its names are gone'}. Ask for another pair, or go on from reply A.
      </>
    );
  }
  return (
    <>
      Your vote is on the <Link to={LEADERBOARD}>leaderboard</Link>. The chat goes on from reply{' '}
      {LETTERS[winner === 'right' ? 'right' : 'left']}, with a new draw.
    </>
  );
}
