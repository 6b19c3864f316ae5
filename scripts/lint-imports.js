// ESLint rules for the shape of src/: the direction of imports, cycles, and code that must be pure.
const fs = require('node:fs');
const path = require('node:path');
const ts = require('typescript');

/**
 * The parts of src/, lowest first. A part imports only from those before it, so no two folders can
 * form a cycle.
 */
const LAYERS = [
  ...['platform', 'quantizer', 'engines', 'capacity', 'chat', 'assessments', 'submission', 'arena'],
  ...[
    'export',
    'registry',
    'activities',
    'workflows',
    'sdk',
    'portal',
    'config',
    'client',
    'worker',
  ],
  ...['stack', 'cli'],
];

/** These gather every feature's settings and queries, so any file may import their types. */
const GATHERERS = ['config', 'registry'];

/** Code that runs outside Node, and the only packages that it may reach, however indirectly. */
const SANDBOXED = [
  { folder: 'workflows', packages: /^@temporalio\/(workflow|common)$/, runsIn: 'a workflow' },
  {
    folder: 'portal/web',
    packages: /^(preact|eventsource-parser|yaml)(\/|$)/,
    runsIn: 'a browser',
  },
];

/** @typedef {{ source: string, file?: string, isType: boolean }} Import */

/** @type {Map<string, { text: string, imports: Import[] }>} */
const parsed = new Map();

/** @param {string} from @param {string} source */
function resolve(from, source) {
  if (!source.startsWith('.')) return undefined;
  const base = path.resolve(path.dirname(from), source.replace(/\.js$/, ''));
  return ['.ts', '.tsx', '/index.ts', '/index.tsx'].map((end) => base + end).find(fs.existsSync);
}

/** @param {string} file @returns {Import[]} */
function importsOf(file, text = fs.readFileSync(file, 'utf8')) {
  const known = parsed.get(file);
  if (known?.text === text) return known.imports;
  const imports = ts.preProcessFile(text).importedFiles.map(({ fileName: source, pos }) => ({
    source,
    file: resolve(file, source),
    isType: /(import|export) type [^;]*$/.test(text.slice(0, pos)),
  }));
  parsed.set(file, { text, imports });
  return imports;
}

/**
 * The shortest chain of imports from `start` to one that `isWanted`.
 * @param {Import} start
 * @param {(found: Import) => boolean} follows
 * @param {(found: Import) => boolean} isWanted
 */
function findChain(start, follows, isWanted) {
  const chains = follows(start) ? [[start]] : [];
  const seen = new Set();
  for (const chain of chains) {
    const last = chain[chain.length - 1];
    if (isWanted(last)) return chain.map(({ source }) => source).join(' → ');
    if (!last.file || seen.has(last.file)) continue;
    seen.add(last.file);
    for (const next of importsOf(last.file).filter(follows)) chains.push([...chain, next]);
  }
  return undefined;
}

/**
 * @param {string} src The folder that holds the layers.
 * @param {string} file
 * @param {Import} found
 */
function problemOf(src, file, found) {
  /** @param {string} inner */
  const layerOf = (inner) => path.relative(src, inner).split(/[/.]/)[0];
  const [from, to] = [layerOf(file), layerOf(found.file ?? file)];
  if (!LAYERS.includes(from)) return `Add ${from} to LAYERS in scripts/lint-imports.js.`;
  if (LAYERS.indexOf(to) > LAYERS.indexOf(from) && !(found.isType && GATHERERS.includes(to))) {
    return `${from} is below ${to}, and may not import it. Pass in what it needs, or move that down.`;
  }
  const cycle = findChain(
    found,
    () => true,
    (next) => next.file === file,
  );
  if (cycle) return `This import leads back here: ${cycle}`;
  const sandbox = SANDBOXED.find(({ folder }) => file.startsWith(path.join(src, folder, '/')));
  const impurity =
    sandbox &&
    findChain(
      found,
      ({ isType }) => !isType,
      (next) => !next.file && !sandbox.packages.test(next.source),
    );
  return impurity && `This cannot run in ${sandbox.runsIn}: ${impurity}`;
}

/** @type {import('eslint').Rule.RuleModule} */
const imports = {
  create: (context) => ({
    Program() {
      const { cwd, filename, sourceCode } = context;
      for (const found of importsOf(filename, sourceCode.text)) {
        const message = problemOf(path.join(cwd, 'src'), filename, found);
        if (!message) continue;
        const loc = sourceCode.getLocFromIndex(sourceCode.text.indexOf(`'${found.source}'`));
        context.report({ loc, message });
      }
    },
  }),
};

module.exports = { rules: { imports } };
