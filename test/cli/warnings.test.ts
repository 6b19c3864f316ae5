import { runPaddock } from '../support/command';
import { folderWith } from '../support/checkpoint';

test("Node's warnings are shown only at the debug level", async () => {
  const folder = folderWith({ 'warn.js': "process.emitWarning('old', 'DeprecationWarning');" });
  const NODE_OPTIONS = `--require ${folder}/warn.js`;
  const [usual, debug] = await Promise.all(
    ['info', 'debug'].map((level) =>
      runPaddock({ NODE_OPTIONS, PADDOCK_LOG_LEVEL: level }, 'settings'),
    ),
  );
  expect(usual).toMatchObject({ code: 0, stderr: '' });
  expect(debug.stderr).toContain('DeprecationWarning: old');
});
