import type { VNode } from 'preact';
import type { Approval } from '../../../../submission/gates/approvals';
import { submissionAddress } from '../../addresses';
import { Notice } from '../../parts/page';
import { Time } from '../../parts/time';
import { Link } from '../../router';

/** Tells an operator which submissions wait for approval. */
export function Approvals({ of: approvals }: { of: Approval[] }): VNode | null {
  const { length } = approvals;
  if (length === 0) return null;
  return (
    <Notice tone="info">
      <p>
        {length === 1
          ? 'One submission awaits your approval:'
          : `${length} submissions await your approval, nearest deadline first:`}
      </p>
      <div class="approvals">
        <table class="list" aria-label="Approvals">
          <thead>
            <tr>
              <th scope="col">Model</th>
              <th scope="col" class="wide">
                Developer
              </th>
              <th scope="col" class="wide">
                Gate
              </th>
              <th scope="col">Deadline</th>
            </tr>
          </thead>
          <tbody>
            {approvals.map(({ submission_id: id, model_name, model_repo, ...approval }) => (
              <tr key={id}>
                <th scope="row">
                  <Link to={submissionAddress(id)}>{model_name}</Link>
                  <p class="hint">{model_name === id ? model_repo : id}</p>
                  <p class="hint folded">By {approval.developer_uid}</p>
                </th>
                <td class="wide">{approval.developer_uid}</td>
                <td class="wide">{approval.gate}</td>
                <td>
                  <Time at={approval.deadline} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Notice>
  );
}
