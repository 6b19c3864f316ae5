import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import type { Logger } from '@temporalio/common';
import type { Command } from 'commander';
import { type Config, loadConfig } from '../config';
import { describeError } from '../platform/refusal';
import { currentTracer, startTracing } from '../platform/telemetry/tracing';
import { localEnv } from './session';
import { applySettings } from './settings';

/** Added to PADDOCK_SHUTDOWN_SECONDS, to hand over work and close connections. */
const CLOSING_SECONDS = 5;

interface Role {
  name: 'worker' | 'portal';
  /** What becomes of the work that a stop cuts short. */
  unfinished: string;
  /** Works until `signal` aborts. */
  run: (
    config: Config,
    logger: Logger,
    signal: AbortSignal,
    onReady: (url?: string) => Promise<void>,
  ) => Promise<void>;
}

export function addRoleCommands(program: Command): void {
  const start = async (role: Role): Promise<void> => {
    // The warnings wait for the logger, whose format a settings file may choose.
    const warnings: string[] = [];
    await applySettings(program, (warning) => warnings.push(warning));
    await runRole(role, warnings);
  };
  program
    .command('worker')
    .description('run a worker alone, against a Temporal server that is already running')
    .action(() =>
      start({ name: 'worker', unfinished: 'Another worker will repeat it', run: work }),
    );
  program
    .command('portal')
    .description('run the portal alone: the API and the pages')
    .action(() => start({ name: 'portal', unfinished: 'Its callers must ask again', run: serve }));
}

const work: Role['run'] = async (...args) => (await import('../worker.js')).runWorker(...args);

const serve: Role['run'] = async (config, logger, signal, onReady) => {
  const { connectLocal } = await import('../sdk/local.js');
  const { startPortal } = await import('../portal/index.js');
  const { serveTemporalUi } = await import('../stack/temporal-ui.js');
  // Only the portal that `up` has started stands in front of Temporal's Web UI.
  const ui = process.env.PADDOCK_READY_FILE ? await serveTemporalUi(config) : undefined;
  const PADDOCK_TEMPORAL_UI_URL = config.PADDOCK_TEMPORAL_UI_URL ?? ui?.url;
  const paddock = await connectLocal(config);
  try {
    const portal = await startPortal(paddock, { ...config, PADDOCK_TEMPORAL_UI_URL });
    logger.info(`The portal is at ${portal.url}`);
    await onReady(portal.url);
    if (!signal.aborted) await once(signal, 'abort');
    await portal.close();
    logger.info('The portal has stopped');
  } finally {
    ui?.close();
    await paddock.close();
  }
};

/** Runs the worker or the portal as this process, until a signal stops it. */
export async function runRole(role: Role, warnings: string[] = []): Promise<void> {
  const { catchInterrupts } = await import('../stack/foreground.js');
  const signal = catchInterrupts();
  const { createLogger } = await import('../platform/telemetry/log.js');
  // Read first, so that a mistake in any other setting is logged in the chosen format.
  const { PADDOCK_LOG_FORMAT, PADDOCK_LOG_LEVEL } = process.env;
  const logger = createLogger(loadConfig({ PADDOCK_LOG_FORMAT, PADDOCK_LOG_LEVEL }));
  logProcessEvents(role, logger);
  for (const warning of warnings) logger.warn(warning);
  try {
    const config = loadConfig(localEnv());
    limitShutdown(role, signal, config.PADDOCK_SHUTDOWN_SECONDS + CLOSING_SECONDS, logger);
    await startTracing(`paddock-${role.name}`, logger);
    await role.run(config, logger, signal, async (url) => {
      const readyFile = process.env.PADDOCK_READY_FILE;
      if (readyFile) await writeFile(readyFile, url ? `${process.pid}\n${url}` : `${process.pid}`);
    });
  } catch (error) {
    logger.error(describeError(error));
    process.exitCode = 1;
  }
  await currentTracer()?.close();
  // Temporal's native library keeps the process alive if it never connected.
  process.stderr.write('', () => process.exit());
}

/** Node would print these in a format of its own. */
function logProcessEvents({ name }: Role, logger: Logger): void {
  process.removeAllListeners('warning').on('warning', (warning) => {
    logger.warn(String(warning));
  });
  // A log that cannot be written, as on a full disk, loses lines. It must not end the process.
  process.stderr.on('error', () => undefined);
  process.on('uncaughtException', (error: unknown) => {
    logger.error(`The ${name} crashed: ${describeError(error)}`, {
      error: error instanceof Error ? error.stack : undefined,
    });
    process.exit(1);
  });
}

/** Exits `seconds` after the signal, even if a database or Temporal does not answer. */
function limitShutdown(role: Role, signal: AbortSignal, seconds: number, logger: Logger): void {
  const exit = (): void => {
    logger.warn(`Stopping after ${seconds} s with work unfinished. ${role.unfinished}`);
    process.exit(0);
  };
  const startTimer = (): unknown => setTimeout(exit, seconds * 1000).unref();
  if (signal.aborted) startTimer();
  else signal.addEventListener('abort', startTimer);
}
