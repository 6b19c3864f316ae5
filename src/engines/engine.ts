import type { Config } from '../config';
import type { HubAccess, ModelSource } from '../platform/hub';
import type { ModelReference } from '../platform/hub/reference';
import type { Endpoint, Server } from '../platform/runtime/server';
import type { ArtifactStore } from '../platform/store/store';
import type { Choice } from '../quantizer';
import type { JobOrder, ModelFacts, Quantization, TokenizerFacts } from '../quantizer/model';
import type { Hardware } from './hardware';
import type { Inference, Samplers } from './inference';
import type { MemoryEstimate, Serving } from './memory';

/**
 * A program that serves models. `Server` adds how to start it and why it exited, and
 * test/engines/contract.ts is what every engine must pass.
 */
export interface Engine extends Server {
  readonly name: string;
  /** The types that it serves weights at. The first is the default, and that of reward models. */
  readonly types: readonly [Quantization, ...Quantization[]];
  /** The requests that a service works on at once, unless PADDOCK_SLOTS says. */
  readonly usualSlots: number;
  /** Each of these samplers that it cannot honour, with the reason. */
  unhonoured(samplers: Samplers): [name: string, why: string][];
  /** Why this installation cannot start it. Undefined also where Paddock would install it. */
  whyMissing(config: Config): Promise<string | undefined>;

  /** Pins the files that it would serve at `type`. */
  pin(
    model: ModelReference,
    type: Quantization,
    access: HubAccess,
    signal?: AbortSignal,
  ): Promise<ModelSource>;
  /** Reads headers, and no weights. Throws a Refusal if it cannot serve the source. */
  inspect(source: ModelSource, type: Quantization): Promise<ModelFacts>;
  /** The same for a reward model, with the weights of its score head. */
  inspectReward(
    source: ModelSource,
    type: Quantization,
  ): Promise<{ facts: ModelFacts; head: number[] }>;
  /**
   * For an engine whose builds differ in what they load. Throws a Refusal if this installation's
   * cannot load the model that `label` names, and returns notes where that is in doubt.
   */
  checkArchitecture?(family: string, label: string, config: Config): Promise<string[]>;
  /** The best form of a model that `fits`, and the smallest that it has. */
  bestThatFits(
    known: Choice,
    fits: (facts: ModelFacts) => boolean,
    access: HubAccess,
    signal?: AbortSignal,
  ): Promise<{ best?: Choice; smallest: ModelFacts }>;
  /** Tells the author if the model will be served at another type than was asked for. */
  notesOnType(source: ModelSource, facts: ModelFacts, type: Quantization): string[];

  /** Part of an artifact's key. It rises whenever the same recipe would give other bytes. */
  readonly artifactVersion: number;
  /** The work of the quantizer job. Safe to run twice. */
  buildArtifact(order: JobOrder, job: JobContext): Promise<void>;

  /** What it would serve on, on this machine. Installs nothing. */
  findHardware(config: Config): Promise<Hardware>;
  /** The most that a service takes, with all of its slots full. */
  estimateMemory(facts: ModelFacts, serving: Serving): MemoryEstimate;

  /** Tries a chat template under limits of time and memory. Says why it cannot parse tool calls by it. */
  whyNoToolCalls(
    template: string,
    config: Config,
    tokenizer: TokenizerFacts,
  ): Promise<string | undefined>;

  /**
   * A client of one service. It opens no connection until it is used. Give it the model's
   * `tokenizer` wherever it will read or write users' text.
   */
  connect(endpoint: Endpoint, tokenizer?: TokenizerFacts): Inference;
}

export interface JobContext {
  source: ModelSource;
  store: ArtifactStore;
  say: (line: string) => void;
}
