import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as processes from '../../../src/platform/processes';
import { identify, startTimeFromPs } from '../../../src/platform/processes/identity';
import { scratchFolder } from '../../support/scratch';

const { isAlive, readProcessRecord, signalProcess, stopProcess, withLock } = processes;
const started = [];
afterEach(() => Promise.all(started.splice(0).map((id) => stopProcess(id, 0))));

async function startShell(script, ...args) {
  const cwd = scratchFolder();
  const [logFile, recordFile] = [path.join(cwd, 'log'), path.join(cwd, 'record')];
  const id = await processes.startDetached({
    ...{ command: 'sh', args: ['-c', script, 'sh', ...args], cwd, logFile, recordFile },
    env: { PATH: process.env.PATH },
  });
  started.push(id);
  const log = () => readFileSync(logFile, 'utf8');
  while (!log().endsWith('\n')) await sleep(10);
  return { id, log, logFile, recordFile };
}

it('writes the record before the program runs, and passes arguments as text', async () => {
  const { id, log, recordFile } = await startShell('echo "$(cat record) $$ $1" >&2', '$x "y" *');
  expect(log()).toBe(`${JSON.stringify(id)} ${id.pid} $x "y" *\n`);
  expect(await readProcessRecord(recordFile)).toEqual(id);
});

it('never runs a program whose record cannot be written', async () => {
  const cwd = scratchFolder();
  const recordFile = path.join(cwd, 'taken');
  mkdirSync(recordFile);
  const program = { command: 'touch', args: ['ran'], env: process.env, cwd, recordFile };
  await expect(processes.startDetached({ ...program, logFile: `${cwd}/log` })).rejects.toThrow();
  await sleep(100);
  expect(existsSync(path.join(cwd, 'ran'))).toBe(false);
});

it('leaves alone a process that merely has the same pid', async () => {
  const { id } = await startShell('echo; exec sleep 60');
  await stopProcess({ pid: id.pid, started: 'earlier' }, 0);
  expect(await isAlive(id)).toBe(true);
});

it('lets a paused process end in its own way', async () => {
  const { id, log } = await startShell('trap "echo bye; exit" TERM; echo; sleep 60 & wait');
  await signalProcess(id, 'SIGSTOP');
  await stopProcess(id, 60);
  expect(log()).toContain('bye');
  expect(await isAlive(id)).toBe(false);
});

it('kills a process that outstays its grace', async () => {
  const { id } = await startShell('trap "" TERM; echo; exec sleep 60');
  await stopProcess(id, 0.1);
  expect(await isAlive(id)).toBe(false);
});

it('kills the children that a killed process has left, if they write to its log', async () => {
  const { id, log, logFile, recordFile } = await startShell('sleep 60 & echo $!; wait');
  const child = await identify(Number(log()));
  process.kill(id.pid, 'SIGKILL');
  await processes.stopOrphans(id, recordFile);
  expect(await isAlive(child)).toBe(true);
  await processes.stopOrphans(id, logFile);
  expect(await isAlive(child)).toBe(false);
});

it('tells the living from a zombie with ps alone', async () => {
  const { id, log } = await startShell('sleep 0.1 & echo $!; exec sleep 60');
  const zombie = Number(log());
  while (await startTimeFromPs(zombie)) await sleep(20);
  expect(process.kill(zombie, 0)).toBe(true);
  expect(await identify(zombie)).toBeUndefined();
  expect(await startTimeFromPs(id.pid)).toMatch(/\d\d:\d\d:\d\d \d{4}$/);
  await stopProcess(id);
  expect(await startTimeFromPs(id.pid)).toBeUndefined();
});

it.each(['', '{"pid":', 'null', '{"pid":0,"started":"x"}'])(
  'reads %j as no record',
  async (text) => {
    const file = path.join(scratchFolder(), 'record');
    writeFileSync(file, text);
    expect(await readProcessRecord(file)).toBeUndefined();
  },
);

it('removes the draft of a claim whose process was killed, and no other', async () => {
  const lock = path.join(scratchFolder(), 'lock');
  const drafts = [spawnSync('true').pid, process.pid].map((pid) => `lock.${pid}-${randomUUID()}`);
  for (const draft of drafts) mkdirSync(path.join(path.dirname(lock), draft));
  await withLock(lock, async () => {});
  expect(readdirSync(path.dirname(lock))).toEqual([drafts[1]]);
});

it("admits one holder of a lock at a time, also after a dead holder's claim", async () => {
  const lock = path.join(scratchFolder(), 'lock');
  mkdirSync(lock);
  writeFileSync(path.join(lock, 'claim'), JSON.stringify({ pid: process.pid, started: 'earlier' }));
  const events = [];
  const work = async () => {
    events.push('in');
    await sleep(20);
    events.push('out');
  };
  await Promise.all([1, 2, 3].map(() => withLock(lock, work)));
  expect(events).toEqual(['in', 'out', 'in', 'out', 'in', 'out']);
  expect(readdirSync(path.dirname(lock))).toEqual([]);
});
