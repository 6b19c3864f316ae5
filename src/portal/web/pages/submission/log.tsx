import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LogLine } from '../../../../submission/record';
import { Checkbox } from '../../parts/field';
import { Card } from '../../parts/page';
import { Scroller } from '../../parts/scroller';
import { Time } from '../../parts/time';
import { forWeb } from '../../wording';

export function Log({ lines, mayRead }: { lines: LogLine[]; mayRead: boolean }): VNode {
  const [isFiltered, setFiltered] = useState(false);
  if (!mayRead) {
    return (
      <Card title="Log">
        <p class="muted">Only its developer and operators can read a submission's log.</p>
      </Card>
    );
  }
  const shown = isFiltered ? lines.filter(({ level }) => level !== 'INFO') : lines;
  return (
    <Card
      title="Log"
      aside={<Checkbox label="Problems only" checked={isFiltered} onValue={setFiltered} />}
    >
      <Scroller class="log" label="Log lines">
        {shown.length === 0 && (isFiltered ? 'No warnings or errors.' : 'Nothing is logged yet.')}
        {shown.map(({ number, timestamp, level, entry }) => (
          <p key={number} class={level.toLowerCase()}>
            <Time at={timestamp} as="clock" />
            <span>
              {level !== 'INFO' && <b>{level} </b>}
              {forWeb(entry)}
            </span>
          </p>
        ))}
      </Scroller>
    </Card>
  );
}
