// Bundles the workflows ahead of time, which saves each worker two seconds at its start.
const fs = require('node:fs');
const path = require('node:path');
const { bundleWorkflowCode, DefaultLogger } = require('@temporalio/worker');
const { ROOT, main } = require('./run');

main(async () => {
  const { code } = await bundleWorkflowCode({
    workflowsPath: path.join(ROOT, 'src', 'workflows', 'index.ts'),
    workflowInterceptorModules: [path.join(ROOT, 'src', 'workflows', 'tracing.ts')],
    logger: new DefaultLogger('WARN'),
  });
  const bundle = path.join(ROOT, 'dist', 'workflow-bundle.js');
  const draft = `${bundle}.${process.pid}`;
  fs.writeFileSync(draft, code);
  fs.renameSync(draft, bundle);
});
