import { OPERATOR } from '../platform/access/identity';
import type { Registry } from '../registry';
import type { SubmissionRecord } from '../submission/record';

export const DOCTOR_LABEL = 'paddock-doctor';

/** Whether `doctor --deep` submitted it. A developer cannot leave the arena by taking the label. */
export function isFromDoctor({ developer_uid, labels }: SubmissionRecord): boolean {
  return developer_uid === OPERATOR && labels.includes(DOCTOR_LABEL);
}

/** The deployed submissions that take part in the arena. */
export async function listDeployed(registry: Registry): Promise<SubmissionRecord[]> {
  const deployed = await registry.records.list({ status: 'deployed' });
  return deployed.filter((record) => !isFromDoctor(record));
}
