import type { Assessment } from '../../assessments/progress';
import type { EngineName } from '../../engines';
import type { Json } from '../../platform/database/tables';
import type { GateRun } from '../gates/messages';
import type { LogLine, StageRun } from '../record';
import type { Status } from '../status';

declare module '../../platform/database/tables' {
  interface Tables {
    submissions: {
      submission_id: string;
      number: number;
      resource_name: string;
      model_repo: string;
      developer_uid: string;
      timestamp: string;
      workflow_id: string;
      /** The first run id of the execution that may write the status. */
      chain: string;
      status: Status;
      status_sequence: number;
      status_reason: string;
      status_ordered_by: string;
      status_changed_at: string;
      teardown_at: string | null;
      idempotency_key: string | null;
      /** Means nothing for a function or a blend. */
      engine: EngineName;
      input: Json;
      model: Json | null;
      failure: Json | null;
      earlier_failures: Json | null;
      stress_check: Json | null;
      quality: Json | null;
      profile: Json | null;
    };
    /** What a search looks through, in lower case. */
    search_texts: { number: number; text: string };
    /** An index of the labels in submissions' inputs. */
    labels: { label: string; number: number };
    members: { submission_id: string; member_id: string };
    stage_runs: StageRun & { submission_id: string };
    gate_runs: GateRun & { submission_id: string };
    log_lines: Omit<LogLine, 'assessment'> & {
      submission_id: string;
      key: string;
      assessment: Assessment | null;
    };
  }
}
