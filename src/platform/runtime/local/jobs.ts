import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../../config';
import { ifPresent, readJsonIfWhole } from '../../disk';
import { COMMAND_PATH } from '../../paths';
import { isAlive, signalProcess } from '../../processes';
import {
  type JobResult,
  type Job,
  type JobWatcher,
  type StartedJob,
  jobSettings,
} from '../runtime';
import { Workspace } from './workspace';

const RESULT_FILE = 'result.json';
/** Preallocates the result file, so that a job can still report that the disk is full. */
const NO_RESULT = ' '.repeat(4096);
const POLL_MS = 100;

const KILLED: JobResult = {
  outcome: 'failed',
  cause: 'the job ended without a result: it crashed, was killed, or ran out of memory',
};

/** A job is a detached `paddock job` process, which leaves its result in a file. */
export class LocalJobs {
  constructor(private readonly config: Config) {}

  start(job: Job): Promise<StartedJob> {
    const workspace = this.workspace(job.name);
    return workspace.exclusively(async () => {
      const found = await workspace.read();
      // One that ended without a result while nobody watched may have met a power cut, so it is not failed.
      if (found && ((await isAlive(found.id)) || (await resultOf(workspace)))) return found.note;
      await workspace.clear();
      await mkdir(workspace.folder, { recursive: true });
      await writeFile(workspace.file(RESULT_FILE), NO_RESULT);
      const note = { instance: randomUUID(), startedAt: Date.now() };
      await workspace.start(note, process.execPath, [COMMAND_PATH, 'job'], {
        ...process.env,
        ...jobSettings(this.config, job.order),
        PADDOCK_HOME: this.config.PADDOCK_HOME,
        PADDOCK_CACHE: this.config.PADDOCK_CACHE,
        PADDOCK_JOB_RESULT: workspace.file(RESULT_FILE),
        // Deleting the job then removes its scratch files, however it ended.
        TMPDIR: workspace.folder,
        HF_TOKEN: job.hubToken,
      });
      return note;
    });
  }

  async follow(name: string, watcher: JobWatcher): Promise<JobResult> {
    const workspace = this.workspace(name);
    const started = await workspace.read();
    if (!started) throw new Error(`Job ${name} was removed while it was being watched`);
    const output = { offset: 0, index: 0 };
    // Unknown at first: an earlier watcher may have left it paused.
    let paused: boolean | undefined;
    for (;;) {
      const running = await isAlive(started.id);
      await passOnLines(workspace.logFile, output, watcher, running);
      if (!running) return (await resultOf(workspace)) ?? KILLED;
      const pause = await watcher.shouldPause();
      if (pause !== paused) await signalProcess(started.id, pause ? 'SIGSTOP' : 'SIGCONT');
      paused = pause;
      await sleep(POLL_MS, undefined, { signal: watcher.signal });
    }
  }

  async delete(name: string): Promise<void> {
    const workspace = this.workspace(name);
    await workspace.exclusively(() => workspace.clear());
  }

  private workspace(name: string): Workspace<StartedJob> {
    return new Workspace(this.config, 'jobs', name);
  }
}

function resultOf(workspace: Workspace<StartedJob>): Promise<JobResult | undefined> {
  return readJsonIfWhole<JobResult>(workspace.file(RESULT_FILE));
}

/** While the job runs, a line without its end is left for later. */
async function passOnLines(
  file: string,
  output: { offset: number; index: number },
  watcher: JobWatcher,
  running: boolean,
): Promise<void> {
  const bytes = await ifPresent(buffer(createReadStream(file, { start: output.offset })));
  const whole = running ? bytes?.subarray(0, bytes.lastIndexOf('\n') + 1) : bytes;
  if (!whole?.length) return;
  const lines = whole.toString().replace(/\n$/, '').split('\n');
  await watcher.onLines(output.index, lines);
  output.offset += whole.length;
  output.index += lines.length;
}
