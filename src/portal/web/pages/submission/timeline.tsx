import type { VNode } from 'preact';
import { formatSeconds } from '../../../../platform/units';
import type { LogLine, SubmissionRecord } from '../../../../submission/record';
import { Card } from '../../parts/page';
import { Stopwatch } from '../../parts/time';
import { forWeb } from '../../wording';
import { type Step, stepsOf } from './steps';

const MARKS = { completed: '✓', failed: '✕', cancelled: '–', running: '', waiting: '' };
const WARNINGS_SHOWN = 3;

export function Timeline({ record, lines }: { record: SubmissionRecord; lines: LogLine[] }): VNode {
  const steps = stepsOf(record, lines);
  return (
    <Card title="Stages">
      {steps.length === 0 && <p class="muted">No stage has run.</p>}
      <ol class="timeline">
        {steps.map((step) => (
          <Row key={step.stage} {...step} />
        ))}
      </ol>
    </Card>
  );
}

function Row({ stage, state, started_at, seconds, warnings }: Step): VNode {
  const earlier = warnings.length - WARNINGS_SHOWN;
  return (
    <li class={state}>
      <span class={state === 'running' ? 'mark spinner' : 'mark'} role="img" aria-label={state}>
        {MARKS[state]}
      </span>
      <span>{stage}</span>
      <span class="hint">
        {state === 'running' && started_at && <Stopwatch since={started_at} />}
        {typeof seconds === 'number' && formatSeconds(seconds)}
      </span>
      {earlier > 0 && <p class="retry">{earlier} more in the log, then:</p>}
      {warnings.slice(-WARNINGS_SHOWN).map(({ number, entry }) => (
        <p key={number} class="retry">
          {forWeb(entry)}
        </p>
      ))}
    </li>
  );
}
