#!/usr/bin/env -S node --
// Without the "--", Node itself would open an --env-file that follows the script's name.

// A user can do nothing about Node's warnings, such as a library's use of a deprecated module.
if (process.env.PADDOCK_LOG_LEVEL !== 'debug') process.removeAllListeners('warning');

require('../dist/cli/main.js');
