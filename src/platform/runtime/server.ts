import type { Config } from '../../config';
import type { Installable } from '../programs';

/** Everything that makes one service differ from another. Sampling settings apply per request. */
export interface ServiceSpec {
  engine: string;
  purpose: 'chat' | 'embedding' | 'reward';
  artifact: string;
  /** Requests that it works on at once. */
  slots: number;
  /** Tokens of context for each slot. */
  context: number;
  memory_bytes: number;
  artifact_bytes: number;
  /** The attention cache's part of `memory_bytes`. The first release stored neither of these two. */
  cache_bytes?: number;
  attention_heads?: number;
  /** The chat template by which it parses tool calls. It is in the registry, and in no history. */
  tool_template?: string;
}

/** Where a running service answers. The key never enters a history or a log. */
export interface Endpoint {
  url: string;
  key: string;
}

/** Where a server finds its artifact, where it listens, and the key that it asks of callers. */
export interface Placement {
  folder: string;
  host: string;
  port: number;
  key: string;
}

/** Secrets are variables too, kept apart because a pod takes them from a Secret. */
export interface ServerCommand {
  args: string[];
  /** An undefined value unsets a variable that the process would inherit. */
  env: Record<string, string | undefined>;
  secrets: Record<string, string>;
}

/** `refused` is a cause that starting again cannot change. */
export interface ServerExit {
  outcome: 'failed' | 'refused';
  cause: string;
}

export type ServerShape = Pick<ServiceSpec, 'purpose' | 'slots' | 'context'> & Partial<ServiceSpec>;

/** What a runtime needs to know of an engine: how to start it, and why it exited. */
export interface Server {
  readonly program: Installable;
  /** How to run `program` on this machine, and the accelerators that it will use. */
  processCommand(
    spec: ServerShape,
    at: Placement,
    config: Config,
  ): Promise<ServerCommand & { devices: string[] }>;
  /** How to run it in a pod. `readyPath` answers 200 once the model has loaded. */
  containerCommand(
    spec: ServerShape,
    at: Placement & { threads: number; gpus: number },
    config: Config,
  ): ServerCommand & { image?: string; command?: string[]; readyPath: string };
  /** Healthy means that it has loaded its model, and takes the endpoint's key. */
  connect(endpoint: Endpoint): { isHealthy(signal?: AbortSignal): Promise<boolean> };
  explainExit(output: string): ServerExit;
}

export type Servers = Readonly<Record<string, Server>>;

export function serverNamed<Found extends Server>(
  servers: Readonly<Record<string, Found>>,
  name: string,
): Found {
  if (Object.hasOwn(servers, name)) return servers[name]!;
  // Not a refusal: during an upgrade, another worker may have it.
  throw new Error(`This release of Paddock has no engine named ${name}. Upgrade it.`);
}
