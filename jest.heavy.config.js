// Checks against real parts that are too heavy for `npm test`, such as `npm run test:kserve`.
const [unit] = require('./jest.config').projects;

module.exports = {
  ...unit,
  displayName: 'heavy',
  testMatch: ['<rootDir>/test/**/*.heavy.ts'],
  testTimeout: 900_000,
  maxWorkers: 1,
};
