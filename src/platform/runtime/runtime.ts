import type { Config } from '../../config';
import type { ServiceSpec, ServerExit } from './server';

export interface Job {
  name: string;
  /** What to build. The runtime hands it to the job as JSON. */
  order: { artifact: string; [field: string]: unknown };
  hubToken?: string;
}

export interface StartedJob {
  /** Differs each time that the job really starts. */
  instance: string;
  startedAt: number;
}

export interface Watcher {
  signal: AbortSignal;
  /** Receives why nothing is happening yet, in words for the submission's log. */
  onWaiting?: (reason: string) => Promise<void>;
}

export interface JobWatcher extends Watcher {
  /** Gets the job's output from its first line on, also when watching begins late. */
  onLines(firstIndex: number, lines: string[]): Promise<void>;
  /** Polled where a job shares its machine with measurements. */
  shouldPause(): Promise<boolean>;
}

export interface Service {
  name: string;
  spec: ServiceSpec;
  key: string;
}

export type ServiceResult = { outcome: 'ready'; url: string } | ServerExit;

/**
 * Runs jobs and services, which outlive the worker that started them. Every method is safe to
 * repeat, from any worker. A fault of the runtime itself is thrown.
 */
export interface Runtime {
  /** Whether all that it runs competes for one machine's cores and memory. */
  readonly sharesMachine: boolean;
  /** The longest name that a submission's objects may be based on. */
  readonly maxNameLength: number;

  /** Starts the job, or finds it started: whoever watches next takes it over. */
  startJob(job: Job, watcher: Watcher): Promise<StartedJob>;
  followJob(name: string, watcher: JobWatcher): Promise<JobResult>;
  /** Returns when it is gone. */
  deleteJob(name: string): Promise<void>;

  /** Starts the service, unless it is running or on its way. */
  applyService(service: Service, watcher: Watcher): Promise<void>;
  awaitService(service: Service, watcher: Watcher): Promise<ServiceResult>;
  /** Whether it exists and has not died. It may still be loading. */
  isServiceUp(name: string): Promise<boolean>;
  /** How it ended, if it has died. Not for one that was stopped or removed, or that could not start. */
  deathOf(name: string): Promise<Death | undefined>;
  /** Returns when it is gone, and says whether there was one. */
  deleteService(name: string): Promise<boolean>;

  /** The names of this installation's jobs and services, of which any part is there. */
  list(): Promise<{ jobs: string[]; services: string[] }>;
  close(): void;
}

/**
 * How a job ended. `refused` cannot heal, `outage` is a fault of the store, the disk or the hub, and
 * `failed` is anything else, such as a crash.
 */
export type JobResult =
  { outcome: 'succeeded' } | { outcome: 'refused' | 'failed' | 'outage'; cause: string };

/** How one process or pod of a service ended. */
export interface Death {
  instance: string;
  last_lines: string;
}

/** What a quantizer job needs to be told, wherever it runs. None of it is secret. */
export function jobSettings(
  config: Config,
  order: Job['order'],
): Record<string, string | undefined> {
  return {
    PADDOCK_JOB: JSON.stringify(order),
    HF_ENDPOINT: config.HF_ENDPOINT,
    PADDOCK_HUB_TIMEOUT_SECONDS: String(config.PADDOCK_HUB_TIMEOUT_SECONDS),
    PADDOCK_STORE: config.PADDOCK_STORE,
    PADDOCK_S3_ENDPOINT: config.PADDOCK_S3_ENDPOINT,
  };
}
