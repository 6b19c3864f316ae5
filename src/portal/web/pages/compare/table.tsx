import type { VNode } from 'preact';
import { resultLines, settingLines, type Line, type Side } from '../../../../submission/comparison';
import { submissionAddress } from '../../addresses';
import { VerdictBadge } from '../../parts/submission';
import { Link } from '../../router';
import { useKept } from '../../use-kept';
import type { Members } from './members';
import { type Direction, sortedIndexes } from './order';

/** Above this many submissions, each gets a row instead of a column, to avoid scrolling. */
const MOST_COLUMNS = 5;

/** These come before the settings, which can be of any width, so that they are always in view. */
const VERDICT_LINES = [
  ...['Best', 'Rating (95%)', 'Group', 'Health', 'Baseline', 'Checks'],
  ...['Family-friendly (95%)', 'Verdict'],
];

interface Layout {
  lines: Line[];
  names: VNode[];
  cell: (line: Line, side: number) => VNode;
}

export function ComparisonTable({ sides, aliases }: Members): VNode {
  const [settings, results] = [settingLines(sides), resultLines(sides)];
  const verdicts = VERDICT_LINES.flatMap((name) => results.filter((line) => line[0] === name));
  const baselines = new Set(
    sides.flatMap(({ quality }) => (quality?.baseline_verdict && quality.baseline) ?? []),
  );
  const layout: Layout = {
    lines: [...verdicts, ...settings, ...results.filter((line) => !verdicts.includes(line))],
    names: sides.map((side) => <Name side={side} aliases={aliases} />),
    cell(line, side) {
      const text = line[side + 1] ?? '';
      if (settings.includes(line)) return <td class="setting">{text}</td>;
      const { health, baseline, baseline_verdict } = sides[side]?.quality ?? {};
      const verdict = { Health: health, Baseline: baseline_verdict }[line[0]];
      return (
        <td class="result">
          {verdict ? <VerdictBadge verdict={verdict} /> : <Figure text={text} />}
          {verdict && line[0] === 'Baseline' && baselines.size > 1 && (
            <p class="hint baseline">{baseline}</p>
          )}
        </td>
      );
    },
  };
  return (
    <>
      <div class="sideways compared" tabIndex={0} role="group" aria-label="Settings and results">
        {sides.length <= MOST_COLUMNS ? (
          <InColumns {...layout} />
        ) : (
          <InRows {...layout} sides={sides} />
        )}
      </div>
      <p class="hint">
        {settings.length === 0 && 'Their settings are the same. '}
        {baselines.size === 1 && `The baseline is ${[...baselines].join()}. `}
        Lower bits per byte is better. Latencies are at the smallest batch size, where enough
        requests were timed.
      </p>
    </>
  );
}

function InColumns({ lines, names, cell }: Layout): VNode {
  return (
    <table class="list comparison">
      <thead>
        <tr>
          <td />
          {names.map((name) => (
            <th scope="col">{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {lines.map((line) => (
          <tr>
            <th scope="row">{line[0]}</th>
            {names.map((_, side) => cell(line, side))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function InRows({ sides, lines, names, cell }: Layout & { sides: Side[] }): VNode {
  const [sort, setSort] = useKept<{ by: string; direction: Direction } | null>(
    'compare/sort',
    null,
  );
  const columns: Line[] = [['Model', ...sides.map(({ submission_id }) => submission_id)], ...lines];
  const sorted = columns.find(([name]) => name === sort?.by);
  const order = sort && sorted ? sortedIndexes(sorted.slice(1), sort.direction) : [...sides.keys()];

  function sortBy(by: string): void {
    // A verdict's first press puts the best on top.
    const isDescending =
      by === sort?.by ? sort.direction === 'ascending' : VERDICT_LINES.includes(by);
    setSort({ by, direction: isDescending ? 'descending' : 'ascending' });
  }

  return (
    <table class="list comparison many">
      <thead>
        <tr>
          {columns.map(([name]) => (
            <th key={name} scope="col" aria-sort={name === sort?.by ? sort.direction : undefined}>
              <button class="sort" onClick={() => sortBy(name)}>
                {name}
              </button>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {order.map((side) => (
          <tr key={sides[side]?.submission_id}>
            <th scope="row">{names[side]}</th>
            {lines.map((line) => cell(line, side))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A figure's interval goes on a line of its own. */
function Figure({ text }: { text: string }): VNode {
  const [, figure, interval] = /^(.*) \((.*)\)$/.exec(text) ?? [];
  if (!interval) return <>{text}</>;
  return (
    <>
      {figure} <p class="hint whole">{interval}</p>
    </>
  );
}

function Name({ side, aliases }: { side: Side; aliases: Members['aliases'] }): VNode {
  const { submission_id: id, model_name } = side;
  const notes = [
    ...(model_name === id ? [] : [model_name]),
    ...aliases.filter(({ target }) => target === id).map(({ name }) => `alias ${name}`),
  ];
  return (
    <>
      <Link to={submissionAddress(id)}>{id}</Link>
      {notes.length > 0 && <p class="hint">{notes.join(' · ')}</p>}
    </>
  );
}
