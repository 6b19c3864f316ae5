import type { VNode } from 'preact';
import { describeNeeds } from '../../../../engines/memory';
import { formatBytes, formatParameters } from '../../../../platform/units';
import type { Findings } from '../../../../submission/findings';
import { Card, Facts, Loading, Notice, Problem } from '../../parts/page';
import type { Requested } from '../../use-request';
import { forWeb } from '../../wording';

export function PreflightCard(props: { check: Requested<Findings>; isRefused: boolean }): VNode {
  const { value, error, isStale, reload } = props.check;
  const verdict = isStale ? (
    <span class="badge pending">Checking</span>
  ) : props.isRefused ? (
    <span class="badge failed">Refused</span>
  ) : (
    value && <span class="badge deployed">Passed</span>
  );
  return (
    <Card title="Preflight" aside={<span role="status">{verdict}</span>}>
      {value ? (
        <Found {...value} />
      ) : isStale ? (
        <Loading what="the repository's headers" />
      ) : props.isRefused ? (
        <div class="card-head">
          <p class="muted">The reason is beside its field.</p>
          <button type="button" onClick={reload}>
            Check again
          </button>
        </div>
      ) : error ? (
        <Problem error={error} onRetry={reload} />
      ) : (
        <p class="muted">Paddock checks the repository as you type, before any download.</p>
      )}
    </Card>
  );
}

function Found(findings: Findings): VNode {
  const { facts, source, submission, format_name, memory_bytes, memory, device, notes } = findings;
  const budget = memory.budget_bytes;
  const type = facts.quantization ?? submission.quantization;
  return (
    <>
      <Facts
        of={{
          Family: facts.family,
          Parameters: formatParameters(facts.parameters),
          Context: `${facts.context_length.toLocaleString()} tokens`,
          Weights: `${formatBytes(facts.source_bytes)}, ${formatBytes(facts.artifact_bytes)} as ${type}`,
          'Memory to serve': `${formatBytes(memory_bytes)}: ${describeNeeds(memory)}`,
          Device:
            device &&
            (budget === null ? device : `${device}, with ${formatBytes(budget)} for models`),
          'Own format': format_name,
          Subfolder: source.subfolder,
          File: source.file,
          Commit: <code>{source.revision.slice(0, 12)}</code>,
          'Merged into':
            source.base && `${source.base.repo} at ${source.base.revision.slice(0, 12)}`,
        }}
      />
      {notes.concat(findings.engine_warning ?? []).map((note) => (
        <Notice tone="warn">{forWeb(note)}</Notice>
      ))}
    </>
  );
}
