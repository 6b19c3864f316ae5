import type { VNode } from 'preact';
import { describeScore } from '../../../../assessments/family-friendly/score-wording';
import { finalVerdict } from '../../../../assessments/quality/wording';
import type { SubmissionRecord } from '../../../../submission/record';
import { submissionAddress } from '../../addresses';
import { type Choice, Tick } from '../../parts/choice';
import { Labels, StatusBadge, Verdicts } from '../../parts/submission';
import { Time } from '../../parts/time';
import { Link } from '../../router';

const countMembers = ({ members: { length } }: SubmissionRecord): string =>
  `${length || 'no'} ${length === 1 ? 'member' : 'members'}`;

export function SubmissionTable({
  records,
  choice,
}: {
  records: SubmissionRecord[];
  choice: Choice;
}): VNode {
  return (
    <table class="list" aria-label="Submissions">
      <thead>
        <tr>
          <th scope="col">Model</th>
          <th scope="col">Status</th>
          {['Family-friendly', 'Developer', 'Submitted'].map((name) => (
            <th scope="col" class="wide">
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {records.map((record) => (
          <tr key={record.submission_id}>
            <th scope="row">
              <div class="ticked">
                <Tick id={record.submission_id} choice={choice} />
                <div>
                  <Link to={submissionAddress(record.submission_id)}>{record.model_name}</Link>
                  <p class="hint">
                    {record.model_name === record.submission_id
                      ? record.model_repo
                      : record.submission_id}
                    {record.kind === 'model'
                      ? ` · ${record.quantization}`
                      : ` · ${countMembers(record)}`}
                  </p>
                  <Verdicts
                    health={record.quality?.health}
                    baseline={finalVerdict(record.quality)}
                  />
                  <Labels of={record.labels} />
                </div>
              </div>
            </th>
            <td class="whole">
              <StatusBadge {...record} />
              <p class="hint">{record.stage ?? record.failure?.stage}</p>
            </td>
            <td class="wide whole">{describeScore(record) ?? '–'}</td>
            <td class="wide">{record.developer_uid}</td>
            <td class="wide whole muted">
              <Time at={record.timestamp} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
