import fs from 'node:fs';
import path from 'node:path';
import { submissionLimits } from '../../src/chat/generation-input';
import { loadConfig } from '../../src/config';
import { hubAccess, openSource } from '../../src/platform/hub';
import { parseRepo } from '../../src/platform/hub/reference';
import { Refusal } from '../../src/platform/refusal';
import { openStore } from '../../src/platform/store';
import { pinModel, writeModel } from '../../src/quantizer';
import { buildArtifact } from '../../src/quantizer/job';
import { parseSubmission } from '../../src/submission/input';
import { inspectSubmission } from '../../src/submission/preflight';
import { checkDisk } from '../../src/submission/preflight/limits';
import { checkpoint, config, folderWith, json, tinyGguf, tokenizer } from '../support/checkpoint';
import { readGguf } from '../support/gguf-file';
import { startHub } from '../support/hub-server';
import { scratchFolder } from '../support/scratch';
import { encodeSafetensorsHeader } from '../support/tiny-model';
import { models } from './reference/expected.json';

jest.mock('../../src/quantizer/converter', () => jest.requireActual('./shared-converter'));

const WEIGHTS = 'model.safetensors';
const UP = 'model.layers.1.mlp.up_proj.weight';
const LFS_POINTER = 'version https://git-lfs.github.com/spec/v1\n';
const vector = () => ({ shape: [3], values: new Float32Array(3) });

let hub, mirror, q8, q4, f16;
beforeAll(async () => {
  [hub, mirror] = await Promise.all([startHub(), startHub({}, { mirror: true })]);
  [q8, q4, f16] = await Promise.all(['q8_0', 'q4_0', 'f16'].map((type) => tinyGguf(type)));
});
afterEach(() => hub.intercept(undefined));
afterAll(() => Promise.all([hub.close(), mirror.close()]));

let published = 0;
function publish(folder) {
  const repo = `acme/model-${++published}`;
  for (const server of [hub, mirror]) server.add(repo, folder);
  return repo;
}

/** What `paddock check` and Preflight, `paddock quantize`, and a submission's job each call. */
function doors(model_repo, { server = hub, env = {}, ...fields } = {}) {
  const home = scratchFolder();
  const settings = loadConfig({
    PADDOCK_HOME: home,
    PADDOCK_CACHE: home,
    HF_ENDPOINT: server.url,
    ...env,
  });
  const access = hubAccess(settings);
  const submission = parseSubmission({ model_repo, ...fields }, submissionLimits(settings));
  const { quantization, model_file: file } = submission;
  const check = () => inspectSubmission(submission, settings);
  const quiet = () => {};
  return {
    settings,
    check,
    files: () => fs.readdirSync(home, { recursive: true }).filter((name) => name.includes('.')),
    async quantize() {
      const source = await pinModel({ file, ...parseRepo(model_repo) }, quantization, access);
      const out = path.join(home, 'out.gguf');
      await writeModel(source, quantization, out, quiet);
      return out;
    },
    async submit() {
      const { source } = (await check()).model;
      const order = { artifact: 'made', source, quantization };
      await buildArtifact(order, openSource(source, access), await openStore(settings), quiet);
      return path.join(home, 'artifacts', 'made', 'model.gguf');
    },
  };
}

/** Returns the file that both `paddock quantize` and a submission make, with Preflight's findings. */
async function expectAccepted(repo, options) {
  const { check, quantize, submit } = doors(repo, options);
  const [{ model, notes }, file, stored] = await Promise.all([check(), quantize(), submit()]);
  const bytes = fs.readFileSync(file);
  expect(fs.readFileSync(stored).equals(bytes)).toBe(true);
  expect(model.facts.artifact_bytes).toBe(bytes.length);
  return { model, notes, bytes, ...(await readGguf(file)) };
}

async function expectRefused(repo, message, options, names = ['check', 'quantize', 'submit']) {
  const entries = doors(repo, options);
  for (const name of names) {
    const attempt = entries[name]();
    await expect(attempt).rejects.toThrow(message);
    await expect(attempt).rejects.toBeInstanceOf(Refusal);
  }
  expect(entries.files()).toEqual([]);
}

test.each([
  [
    'shards with a stray file beside them',
    { shards: 3, files: { 'consolidated.safetensors': 'x' } },
  ],
  ['leftover rotary buffers', { edit: (all) => (all['model.rotary_emb.inv_freq'] = vector()) }],
  [
    'mixed F32 and BF16',
    {
      edit: (all) => {
        const bits = new Uint32Array(all[UP].values.buffer);
        bits.set(bits.map((value) => value & 0xffff0000));
        all[UP].dtype = 'F32';
      },
    },
  ],
  ['a config with a byte order mark', { files: { 'config.json': (text) => `\ufeff${text}\r\n` } }],
  [
    'a UTF-16 config',
    { files: { 'config.json': (text) => Buffer.from(`\ufeff${text}`, 'utf16le') } },
  ],

  [
    'its tensors in another order',
    {
      edit: (all) => {
        for (const [name, tensor] of Object.entries(all).reverse()) {
          delete all[name];
          all[name] = tensor;
        }
      },
    },
  ],
  [
    'merges as strings',
    tokenizer(({ model }) => (model.merges = model.merges.map((pair) => pair.join(' ')))),
  ],
  [
    'special tokens as objects',
    {
      files: {
        'tokenizer_config.json': json((all) => (all.eos_token = { content: all.eos_token })),
      },
    },
  ],
  ['a list of ending tokens', config({ eos_token_id: [2, 0] })],
  ['a GGUF file beside it', { files: { 'tiny-Q8_0.gguf': 'not read' } }],
])('a checkpoint with %s gives the reference weights', async (_, options) => {
  const { weightsHash } = await expectAccepted(publish(checkpoint(options)));
  expect(weightsHash).toBe(models.plain.q8_0_sha256);
});

test('tied, padded embeddings and rope_parameters are accepted, on a mirror too', async () => {
  const rope = {
    rope_theta: undefined,
    rope_parameters: { rope_type: 'default', rope_theta: 5000 },
  };
  const folder = checkpoint({
    shards: 2,
    config: { tie_word_embeddings: true, vocab_size: 512, ...rope },
  });
  const { metadata, tensors } = await expectAccepted(publish(folder), { server: mirror });
  expect(metadata['llama.rope.freq_base']).toBe(5000);
  expect(metadata['tokenizer.ggml.tokens']).toHaveLength(512);
  expect(tensors.has('output.weight')).toBe(false);
});

test.each([
  ['a pasted address', (repo) => `https://huggingface.co/${repo}/tree/main`],
  ['a revision', (repo) => `${repo}@main`],
  ['stray spaces', (repo) => ` ${repo.replace('/', ' / ')} `],
  ['its old name', (repo) => repo.replace('acme', 'former')],
])('a repository is found by %s', async (_, spell) => {
  hub.intercept(
    ({ url }, response) =>
      url.includes('/former/') &&
      !!response.writeHead(307, { location: url.replace('former', 'acme') }).end(),
  );
  const { weightsHash } = await expectAccepted(spell(publish(checkpoint())));
  expect(weightsHash).toBe(models.plain.q8_0_sha256);
});

test.each([
  [
    'pickle weights',
    { files: { [WEIGHTS]: null, 'pytorch_model.bin': 'x' } },
    /only pickle.*safetensors/,
  ],
  [
    'an empty adapter config',
    { files: { [WEIGHTS]: null, 'config.json': null, 'adapter_config.json': '{}' } },
    /adapter_config.json.*peft_type/,
  ],
  ['no weights', { files: { [WEIGHTS]: null } }, /has no model.safetensors/],
  [
    'GPTQ',
    config({ quantization_config: { quant_method: 'gptq' } }),
    /already quantized, with "gptq"/,
  ],
  [
    'another architecture',
    config({ architectures: ['T5Model'] }),
    /"T5Model".*not supported.*GGUF/,
  ],
  ['remote code', config({ model_type: 'own', auto_map: {} }), /repository's own code/],
  [
    'a config that is not JSON',
    { files: { 'config.json': '{"a":' } },
    /config.json .*not valid JSON/,
  ],
  ['an oversized config', { files: { 'config.json': ' '.repeat(5e6) } }, /over the limit of 4 MB/],
  ['an absurd layer count', config({ num_hidden_layers: 1e9 }), /"num_hidden_layers"/],
  ['too few layers in its config', config({ num_hidden_layers: 1 }), /layers\.1\..*no place/],
  ['another activation', config({ hidden_act: 'relu' }), /"hidden_act"/],
  [
    'unknown rope scaling',
    config({ rope_scaling: { type: 'longrope' } }),
    /"longrope" rope scaling/,
  ],
  [
    'a wrong shape',
    config({ intermediate_size: 96 }),
    /\[128, 64\], but its config implies \[96, 64\]/,
  ],
  ['a missing tensor', { edit: (all) => delete all[UP] }, /lacks the tensor layers.1.mlp.up_proj/],
  ['a missing head', { edit: (all) => delete all['lm_head.weight'] }, /lacks the tensor lm_head/],
  [
    'a missing shard',
    { shards: 2, files: { 'model-2-of-2.safetensors': null } },
    /2-of-2.*missing/,
  ],
  [
    'a shard outside the folder',
    {
      shards: 2,
      files: { 'model.safetensors.index.json': '{"weight_map":{"a":"../a.safetensors"}}' },
    },
    /beside the index/,
  ],
  ['a truncated file', { files: { [WEIGHTS]: (bytes) => bytes.subarray(0, -1) } }, /is truncated/],
  ['an empty file', { files: { [WEIGHTS]: '' } }, /is truncated/],
  [
    'a Git LFS pointer',
    { files: { [WEIGHTS]: 'version https://git-lfs.github.com/spec/v1\n' } },
    /git lfs pull/,
  ],
  [
    'a web page for weights',
    { files: { [WEIGHTS]: '<!doctype html><p>Sign in' } },
    /safetensors header/,
  ],
  [
    'a byte range that contradicts a shape',
    {
      files: {
        [WEIGHTS]: encodeSafetensorsHeader({
          a: { dtype: 'F32', shape: [2], data_offsets: [0, 0] },
        }),
      },
    },
    /"a" a byte range/,
  ],
  ['no tokenizer', { files: { 'tokenizer.json': null } }, /no tokenizer.json/],
  ['a larger tokenizer', { config: { vocab_size: 300 } }, /larger than its embedding matrix/],
  [
    'a Unigram tokenizer',
    tokenizer((all) => (all.model = { type: 'Unigram', vocab: [] })),
    /"Unigram".*GGUF/,
  ],
  [
    'an unknown pre-tokenizer',
    tokenizer((all) => (all.pre_tokenizer = { type: 'Whitespace' })),
    /Whitespace/,
  ],

  [
    'AWQ',
    config({ quantization_config: { quant_method: 'awq' } }),
    /already quantized, with "awq"/,
  ],
  ['bitsandbytes', config({ quantization_config: { load_in_4bit: true } }), /with "bitsandbytes"/],
])('a checkpoint with %s is refused from its headers', async (_, options, message) => {
  await expectRefused(publish(checkpoint(options)), message);
});

test('a repository that is missing, private or gated is refused', async () => {
  await expectRefused('acme/missing', /not found.*private or gated/);
  hub.intercept((_, response) => !!response.writeHead(401, { 'x-error-code': 'GatedRepo' }).end());
  await expectRefused('acme/gated', /is gated. Accept its terms/);
});

test('NaN weights are refused by name, once they are read', async () => {
  const repo = publish(checkpoint({ edit: (all) => (all[UP].values[9] = NaN) }));
  await expectRefused(repo, `${UP} has NaN`, {}, ['quantize', 'submit']);
});

test.each([
  [{ PADDOCK_MAX_MODEL_GB: '0.0001' }, /raise PADDOCK_MAX_MODEL_GB/],
  [{ PADDOCK_MEMORY_GB: '0.3' }, /of memory to serve/],
])('a model that is too large for %j is refused', async (env, message) => {
  await expectRefused(publish(checkpoint()), message, { env }, ['check', 'submit']);
});

test('a model that is too large for the store is refused', async () => {
  const { check } = doors(publish(checkpoint()));
  const { model } = await check();
  const store = (free, total = free) => ({ space: async () => ({ free, total }) });
  await checkDisk(store(1e9), model);
  await expect(checkDisk(store(1000), model)).rejects.toMatchObject({
    kind: 'invalid',
    message: expect.stringMatching(/in the artifact store, whose whole disk/),
  });
  // A submission waits for this one to pass.
  await expect(checkDisk(store(1000, 1e9), model)).rejects.toMatchObject({
    kind: 'unavailable',
    message: expect.stringMatching(/in the artifact store, which has .* free/),
  });
});

test("Preflight asks for all shards' headers at once", async () => {
  const repo = publish(checkpoint({ shards: 20 }));
  const held = [];
  hub.intercept(({ method, url }, response) => {
    if (method !== 'GET' || !url.endsWith('.safetensors') || held.length === 20) return false;
    if (held.push([response, url]) < 20) return true;
    for (const [waiting, location] of held) waiting.writeHead(307, { location }).end();
    return true;
  });
  await doors(repo).check();
  expect(new Set(held.map(([, url]) => url)).size).toBe(20);
});

describe('ready GGUF files', () => {
  const writer = () =>
    folderWith({
      'mmproj-Q8_0.gguf': 'no model',
      'imatrix.gguf': 'no model',
      'tiny-model.Q8_0.gguf': q8.bytes,
      'tiny-model.Q4_0.gguf': q4.bytes,
      'F16/tiny model.fp16.gguf': f16.bytes,
    });

  test('the file of the asked type is copied, and has the facts of its source', async () => {
    for (const place of [publish(writer()), writer()]) {
      const { bytes, model, notes } = await expectAccepted(place);
      expect(bytes.equals(q8.bytes)).toBe(true);
      // A GGUF file has no place for these three.
      const absent = { named_tokens: undefined, more_end_tokens: undefined, notes: undefined };
      expect(model.facts).toEqual({
        ...q8.facts,
        tokenizer: { ...q8.facts.tokenizer, ...absent },
        source_bytes: bytes.length,
        quantization: 'q8_0',
      });
      expect(notes).toEqual([]);
    }
  });

  test('the nearest type is taken, with a note, when the asked one is absent', async () => {
    const { model, notes } = await expectAccepted(publish(writer()), { quantization: 'q4_k_m' });
    expect(model.facts.quantization).toBe('q4_0');
    expect(notes).toEqual([expect.stringMatching(/Q4_0.gguf .* at q4_0 and not q4_k_m/)]);
  });

  test('where there is no listing, an address or model_file names the file', async () => {
    const repo = publish(writer());
    const address = `https://huggingface.co/${repo}/blob/main/F16/tiny%20model.fp16.gguf?download=true`;
    const pasted = await expectAccepted(address, { server: mirror });
    const named = await expectAccepted(repo, {
      server: mirror,
      model_file: 'tiny-model.Q4_0.gguf',
    });
    expect([pasted.bytes.equals(f16.bytes), named.bytes.equals(q4.bytes)]).toEqual([true, true]);
    await expectRefused(repo, /model_file/, { server: mirror });
    await expectRefused(repo, /has no file other.gguf/, { model_file: 'other.gguf' });
    expect(() => doors(repo, { model_file: '../a.gguf' })).toThrow(/path within model_repo/);
  });

  test('a draft model is passed over, and an adapter beside the model is noted', async () => {
    const sides = { 'mtp-m-Q8_0.gguf': 'no model', 'm-lora-Q8_0.gguf': 'no model' };
    const folder = folderWith({ ...sides, 'm-Q4_0.gguf': q4.bytes });
    const { source, facts } = (await doors(publish(folder)).check()).model;
    expect(source.file).toBe('m-Q4_0.gguf');
    expect(facts.notes).toEqual([expect.stringContaining('adapters: m-lora-Q8_0.gguf.')]);
  });

  test("the engine's other architectures are taken, also beside safetensors that do not convert", async () => {
    const other = Buffer.from(q8.bytes.toString('latin1').replaceAll('llama', 'bloom'), 'latin1');
    const folder = checkpoint(config({ architectures: ['OtherForCausalLM'] }));
    fs.writeFileSync(path.join(folder, 'a.gguf'), other);
    expect((await expectAccepted(publish(folder))).model.facts.family).toBe('bloom');
  });

  test('a copy that broke off goes on from what the store kept, and damage is noticed', async () => {
    const large = Buffer.concat([q8.bytes, Buffer.alloc(40e6, 'not a round pattern')]);
    const { check, settings } = doors(publish(folderWith({ 'a.gguf': large })));
    const order = { artifact: 'made', source: (await check()).model.source, quantization: 'q8_0' };
    const store = await openStore(settings);
    async function attempt(fault) {
      const source = openSource(order.source, hubAccess(settings));
      let received = 0;
      async function* read(file, range) {
        for await (const chunk of source.read(file, range))
          yield fault(chunk, (received += chunk.length));
      }
      const lines = [];
      await buildArtifact(order, { ...source, read }, store, (line) => lines.push(line));
      return lines.join('\n');
    }
    const flip = (chunk, at) => (at > 39e6 ? chunk.map((byte) => ~byte) : chunk);
    await expect(attempt(flip)).rejects.toThrow(/arrived damaged/);
    const breakOff = (chunk, at) => {
      if (at > 39e6) throw new Error('broke off');
      return chunk;
    };
    await expect(attempt(breakOff)).rejects.toThrow('broke off');
    expect(await attempt((chunk) => chunk)).toMatch(/Kept [89]\d%/);
    expect(fs.readFileSync(path.join(store.locate('made'), 'model.gguf')).equals(large)).toBe(true);
  }, 30_000);

  test('a folder whose file is replaced is another source', async () => {
    const folder = folderWith({ 'a.gguf': q8.bytes });
    const { source } = (await doors(folder).check()).model;
    fs.writeFileSync(path.join(folder, 'a.gguf'), q4.bytes);
    expect((await doors(folder).check()).model.source.revision).not.toBe(source.revision);
  });

  test.each([
    ['a truncated file', () => ({ 'a.gguf': q8.bytes.subarray(0, -100) }), /is truncated/],
    ['a truncated header', () => ({ 'a.gguf': q8.bytes.subarray(0, 900) }), /is truncated/],
    ['a Git LFS pointer', () => ({ 'a.gguf': LFS_POINTER }), /git lfs pull/],
    ['a web page', () => ({ 'a.gguf': '<!doctype html>' }), /does not begin as a GGUF/],
    ['a projector alone', () => ({ 'mmproj-f16.gguf': f16.bytes }), /none that Paddock can take/],
    ['a missing part', () => ({ 'a-00001-of-00002.gguf': q8.bytes }), /no file a-00002-of-00002/],
  ])('%s is refused', async (_, files, message) => {
    await expectRefused(publish(folderWith(files())), message);
  });
});
