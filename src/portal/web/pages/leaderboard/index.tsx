import { Fragment, type VNode } from 'preact';
import type { LeaderboardRow } from '../../../../arena/types';
import { BATTLE, battleAddress, labelledAddress, LEADERBOARD, SUBMIT } from '../../addresses';
import { client, exportsOf } from '../../client';
import { ScatterChart } from '../../parts/chart/scatter';
import { type Choice, CompareBar, useChoice } from '../../parts/choice';
import { LabelFilter } from '../../parts/label-filter';
import { Card, Page, Empty, Loading, Notice, Problem } from '../../parts/page';
import { Link, navigate, useAddress } from '../../router';
import { useSession } from '../../session';
import { useRequest } from '../../use-request';
import { distinctName, groupsOf, isRated, intervalText, type RatedRow } from './standings';
import { RatingTable } from './table';

const TYPING_MS = 150;

export function LeaderboardPage(): VNode {
  const typed = useAddress().searchParams.get('label') ?? '';
  const label = typed.trim();
  const choice = useChoice('leaderboard');
  const {
    value: rows,
    error,
    reload,
  } = useRequest(label, (signal) => client.ratings(label, signal), label ? TYPING_MS : 0);
  return (
    <Page
      title="Leaderboard"
      lead="Ratings from battles. A lead of 100 points wins 64% of votes."
      actions={!!rows?.length && <Exports label={label} />}
    >
      <div class="row label-filter" role="search">
        <LabelFilter
          value={typed}
          onValue={(text) => navigate(labelledAddress(LEADERBOARD, text), { replace: true })}
        />
        {!!rows?.length && (
          <div class="row">
            {choice.ids.length === 2 && (
              <Link class="button" to={battleAddress(choice.ids)}>
                Battle these 2
              </Link>
            )}
            <CompareBar choice={choice} label={label} />
          </div>
        )}
      </div>
      {error && <Problem error={error} onRetry={reload} />}
      {!rows && !error && <Loading what="the ratings" />}
      {rows?.length === 0 && (
        <div class="card">
          {label ? (
            <Empty title="No rated or deployed submission has that label">
              <Link to={LEADERBOARD}>Show them all</Link>
            </Empty>
          ) : (
            <Empty title="Nothing to rate yet">
              <Link to={SUBMIT}>Submit a model</Link>
            </Empty>
          )}
        </div>
      )}
      {rows && <Standings rows={rows} choice={choice} />}
    </Page>
  );
}

function Standings({ rows, choice }: { rows: LeaderboardRow[]; choice: Choice }): VNode {
  const groups = groupsOf(rows);
  const unrated = rows.filter((row) => !isRated(row));
  const titled = (title: string, index: number): string =>
    groups.length > 1 ? `${title}, group ${index + 1}` : title;
  return (
    <>
      {groups.length > 1 && (
        <Notice tone="info">
          These {groups.length} groups have never met in a battle, even through other models.
          Compare ratings only within a group.
        </Notice>
      )}
      {groups.map((group, index) => (
        <Fragment key={index}>
          <Card title={titled('Ratings', index)}>
            <RatingTable title={titled('Ratings', index)} rows={group} choice={choice} />
          </Card>
          <SpeedCard title={titled('Quality against speed', index)} rows={group} />
        </Fragment>
      ))}
      {unrated.length > 0 && (
        <Card title="Not rated yet" aside={<Link to={BATTLE}>Start a battle</Link>}>
          <RatingTable title="Not rated yet" rows={unrated} choice={choice} />
        </Card>
      )}
    </>
  );
}

function Exports({ label }: { label: string }): VNode {
  const { role } = useSession();
  return (
    <div class="row exports">
      {Object.entries(exportsOf(label, role)).map(([name, addresses]) => (
        <div class="row" key={name}>
          <span class="hint">{name}</span>
          {Object.entries(addresses).map(([format, address]) => (
            <a
              class="button"
              href={address}
              download={`${name}.${format === 'DPO' ? 'jsonl' : format}`.toLowerCase()}
              aria-label={`${name} as ${format}`}
            >
              {format}
            </a>
          ))}
        </div>
      ))}
    </div>
  );
}

function SpeedCard({ title, rows }: { title: string; rows: RatedRow[] }): VNode {
  const plotted = rows.flatMap((row, index) =>
    row.peak_throughput === null
      ? []
      : { row, speed: row.peak_throughput, rank: index + 1, name: distinctName(row, rows) },
  );
  return (
    <Card title={title}>
      <p class="muted">
        {plotted.length > 0 && 'Higher is better, and further right is faster. Numbers are ranks. '}
        {plotted.length < rows.length &&
          `${rows.length - plotted.length} of ${rows.length} left out for want of a profile, which functions and blends never have.`}
      </p>
      {plotted.length > 0 && (
        <ScatterChart
          title={title}
          xLabel="Peak requests a second"
          yLabel="Rating, with 95% interval"
          points={plotted.map(({ row, speed, rank, name }) => ({
            ...{ x: speed, y: row.rating },
            ...{ range: row.interval, rank, name },
          }))}
          figures={{
            columns: ['Model', 'Rating', '95% interval', 'Peak requests/s'],
            rows: plotted.map(({ row, speed, rank, name }) => [
              `${rank}. ${name}`,
              String(Math.round(row.rating)),
              intervalText(row),
              speed.toFixed(2),
            ]),
          }}
        />
      )}
    </Card>
  );
}
