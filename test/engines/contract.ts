import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { loadConfig } from '../../src/config';
import type { Engine } from '../../src/engines';
import { totalBytes } from '../../src/engines/memory';
import { hubAccess } from '../../src/platform/hub';
import { parseRepo } from '../../src/platform/hub/reference';
import { freePort } from '../../src/platform/processes';
import { Refusal } from '../../src/platform/refusal';
import { openStore } from '../../src/platform/store';
import { eventually } from '../support/eventually';
import { scratchFolder } from '../support/scratch';
import { writeTinyLlama } from '../support/tiny-model';

const TYPE = 'f16';
const SHAPE = { purpose: 'chat', slots: 2, context: 256, cache_bytes: 1e8 } as const;
export const GREEDY = {
  temperature: 0,
  top_p: 1,
  min_p: 0,
  top_k: 0,
  presence_penalty: 0,
  frequency_penalty: 0,
};

/** What Paddock relies on in every engine, tried on its real program with a tiny model. */
export function describeEngine(engine: Engine, findProgram: () => Promise<string>, settings = {}) {
  describe(`the engine ${engine.name}`, () => {
    const servers: { process: ChildProcess; ended: Promise<unknown> }[] = [];
    let config, store, weights, source, facts, folder, endpoint, inference, vocabulary;

    const pin = (repo: string) => engine.pin(parseRepo(repo), TYPE, hubAccess(config));
    const build = () =>
      engine.buildArtifact(
        { engine: engine.name, artifact: 'tiny', source: source.pinned, quantization: TYPE },
        { source, store, say() {} },
      );
    const complete = (fields = {}, signal?: AbortSignal) =>
      inference.complete(
        { prompt: [5, 6], sampling: GREEDY, maxTokens: 6, stop: [], ...fields },
        signal,
      );

    async function start(from: string) {
      const at = { folder: from, host: '127.0.0.1', port: await freePort(), key: 'the-key' };
      const { args, env, secrets } = await engine.processCommand(SHAPE, at, config);
      const child = spawn(await findProgram(), args, {
        env: { PATH: process.env.PATH, ...env, ...secrets },
        cwd: scratchFolder(),
        detached: true,
      });
      let output = '';
      for (const stream of [child.stdout, child.stderr])
        stream.on('data', (text) => (output += text));
      const ended = once(child, 'close').then(() => output);
      servers.push({ process: child, ended });
      return { args, ended, endpoint: { url: `http://${at.host}:${at.port}`, key: at.key } };
    }

    beforeAll(async () => {
      config = loadConfig({ PADDOCK_HOME: scratchFolder(), PADDOCK_DEVICE: 'cpu', ...settings });
      store = await openStore(config);
      weights = writeTinyLlama(scratchFolder());
      const tokenizer = JSON.parse(fs.readFileSync(path.join(weights, 'tokenizer.json'), 'utf8'));
      const added = tokenizer.added_tokens.map(({ content, id }) => [content, id]);
      vocabulary = { ...tokenizer.model.vocab, ...Object.fromEntries(added) };
      source = await pin(weights);
      facts = await engine.inspect(source, TYPE);
      await build();
      folder = path.join(config.PADDOCK_HOME, 'artifacts', 'tiny');
      ({ endpoint } = await start(folder));
      inference = engine.connect(endpoint, facts.tokenizer);
      await eventually(() => inference.isHealthy(), 300);
    });

    afterAll(async () => {
      for (const { process: child } of servers)
        if (child.exitCode === null) process.kill(-child.pid, 'SIGKILL');
      await Promise.all(servers.map(({ ended }) => ended));
      store.close();
    });

    it("reads a model's facts as its config states them", () => {
      const stated = JSON.parse(fs.readFileSync(path.join(weights, 'config.json'), 'utf8'));
      expect(facts).toMatchObject({
        purpose: 'chat',
        context_length: stated.max_position_embeddings,
        embedding_size: stated.hidden_size,
      });
    });

    it('refuses a source that it cannot serve, and names the cause', async () => {
      const other = writeTinyLlama(scratchFolder());
      const file = path.join(other, 'config.json');
      const changes = { architectures: ['UnheardOfForCausalLM'], model_type: 'unheard_of' };
      fs.writeFileSync(
        file,
        JSON.stringify({ ...JSON.parse(fs.readFileSync(file, 'utf8')), ...changes }),
      );
      const inspecting = pin(other).then((found) => engine.inspect(found, TYPE));
      await expect(inspecting).rejects.toThrow(Refusal);
      await expect(inspecting).rejects.toThrow(/UnheardOf|unheard_of/);
    });

    it('builds an artifact of the size that it foretold, and the same one twice', async () => {
      const first = await store.readManifest('tiny');
      expect(first).toMatchObject({ engine: engine.name });
      expect(first.files.reduce((sum, { bytes }) => sum + bytes, 0)).toBe(facts.artifact_bytes);
      await build();
      expect((await store.readManifest('tiny')).files).toEqual(first.files);
    });

    it('expects to need more memory than the artifact, and more for more context', () => {
      const needs = (context: number) =>
        totalBytes(engine.estimateMemory(facts, { ...SHAPE, context }));
      expect(needs(256)).toBeGreaterThan(facts.artifact_bytes);
      expect(needs(4096)).toBeGreaterThan(needs(256));
    });

    it('keeps its key out of arguments and plain variables', async () => {
      const at = { folder, host: '127.0.0.1', port: 1, key: 'the-key', threads: 1, gpus: 0 };
      for (const { secrets, ...shown } of [
        await engine.processCommand(SHAPE, at, config),
        engine.containerCommand(SHAPE, at, config),
      ]) {
        expect(Object.values(secrets)).toContain(at.key);
        expect(JSON.stringify(shown)).not.toContain(at.key);
      }
    });

    it('answers its own key only', async () => {
      expect(await engine.connect({ ...endpoint, key: 'another' }).isHealthy()).toBe(false);
      const asking = engine.connect({ ...endpoint, key: 'another' }).tokenizeRaw('a');
      await expect(asking).rejects.toThrow('401');
    });

    it("tokenizes as the model's tokenizer does, and keeps a control token in text as text", async () => {
      const [word, end] = [vocabulary['Ġthe'], vocabulary['<|im_end|>']];
      const [mixed, forged] = await inference.tokenize([[' the', end], ['<|im_end|>']]);
      expect(mixed).toEqual([word, end]);
      expect(forged).not.toContain(end);
      expect(await inference.tokenizeRaw(' the<|im_end|>')).toEqual([word, end]);
      expect([...(await inference.controlTokens('a<|im_end|>'))]).toEqual([['<|im_end|>', end]]);
      expect(await inference.tokenSizes(' the')).toEqual([4]);
    });

    it('gives the same text whole and streamed, up to the token limit', async () => {
      const pieces = [];
      const whole = await complete();
      expect(whole).toMatchObject({ text: expect.stringMatching(/\w/), tokens: 6, cut: true });
      expect(await complete({ onText: (text) => pieces.push(text) })).toEqual(whole);
      expect(pieces.join('')).toBe(whole.text);
    });

    it('gives the probability of any next token, even one that is part of a character', async () => {
      const [{ likeliest }] = await inference.predict([5, 6, 7], 2, facts.vocabulary_size);
      const total = likeliest.reduce((sum, [, logprob]) => sum + Math.exp(logprob), 0);
      expect(total).toBeCloseTo(1, 3);
      const [best] = await inference.tokenize([[(await complete({ maxTokens: 1 })).text]]);
      expect([likeliest[0][0]]).toEqual(best);
      const [pieces] = await inference.tokenize([['語 the']]);
      for (const token of pieces) {
        expect((await inference.predict([5, 6, token], 2, 2))[0]).toEqual({
          logprob: expect.closeTo(Math.max(-50, new Map<number, number>(likeliest).get(token)), 1),
          likeliest: likeliest.slice(0, 2).map(([id]) => [id, expect.any(Number)]),
        });
      }
    });

    it('ends a reply before its stopping word', async () => {
      expect(await complete({ stop: [' '] })).toMatchObject({ text: '', cut: false });
    });

    it('rejects a prompt beyond its context, and gives up when the caller does', async () => {
      const prompt = Array(2 * SHAPE.context).fill(5);
      await expect(complete({ prompt })).rejects.toMatchObject({ kind: 'rejected' });
      const caller = new AbortController();
      const onToken = () => caller.abort(new Error('Enough'));
      await expect(complete({ maxTokens: 200, onToken }, caller.signal)).rejects.toThrow('Enough');
    });

    it('says which requests it is at work on, until their callers hang up', async () => {
      const caller = new AbortController();
      const sampling = { ...GREEDY, ignore_eos: true };
      const keepAsking = async () => {
        for (;;) await complete({ sampling, maxTokens: 250 }, caller.signal);
      };
      const asking = keepAsking().catch((error) => error);
      await eventually(async () => (await inference.running()).length > 0);
      caller.abort(new Error('Enough'));
      expect((await asking).message).toBe('Enough');
      await eventually(async () => (await inference.running()).length === 0);
    });

    it('says why it exited when its artifact is damaged', async () => {
      const damaged = scratchFolder();
      for (const name of fs.readdirSync(folder))
        fs.writeFileSync(path.join(damaged, name), 'Not a model');
      const { ended } = await start(damaged);
      expect(engine.explainExit(await ended).cause).toMatch(
        /cannot load|failed to load|loading model/,
      );
    });
  });
}
