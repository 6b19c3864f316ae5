import type { Config } from '../config';

/** A warning does not stop Paddock from starting. A problem makes `doctor` fail. */
export type Verdict =
  { status: 'ok'; detail: string } | { status: 'warning' | 'problem'; detail: string; fix: string };

export function ok(detail: string): Verdict {
  return { status: 'ok', detail };
}

export function warning(detail: string, fix: string): Verdict {
  return { status: 'warning', detail, fix };
}

export interface Check {
  name: string;
  /** An error that it throws is a problem, and is shown with `fix`. */
  run: (config: Config) => Promise<Verdict>;
  fix: string;
  applies?: (config: Config) => boolean;
}

export const RUN_UP = 'Run "paddock up".';
