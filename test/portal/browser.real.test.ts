import './pages/tab';

describe.each(['forms', 'conversations', 'lists'])('%s', (suite) => {
  jest.requireActual(`./pages/${suite}.suite`);
});
