import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Leaderboard, LeaderboardMatrix } from 'redis-rank';
import { ioredis } from './connect.js';

const redis = ioredis();

/** @param {{id: string}[]} entries */
const ids = (entries) => entries.map((entry) => entry.id);

test('a leaderboard', async () => {
  const board = new Leaderboard(redis, 'board', { sortPolicy: 'high-to-low', updatePolicy: 'best', limitTopN: 4 });
  await board.update(['a', 'b', 'c', 'd', 'e'].map((id, i) => ({ id, value: 10 * i })));
  assert.equal(await board.updateOne('d', 5), 30);
  assert.equal(await board.updateOne('b', 35), 35);
  assert.equal(await board.count(), 4);
  assert.deepEqual(await board.find('b'), { id: 'b', score: 35, rank: 2 });
  assert.deepEqual(ids(await board.top(2)), ['e', 'b']);
  assert.deepEqual(ids(await board.around('d', 1)), ['b', 'd', 'c']);
  assert.deepEqual(ids(await board.listByScore(25, 36)), ['b', 'd']);
});

test('a matrix', async () => {
  const matrix = new LeaderboardMatrix(redis, 'matrix', {
    dimensions: [{ name: 'world' }],
    features: [
      { name: 'kills', options: { sortPolicy: 'high-to-low', updatePolicy: 'aggregate' } },
      { name: 'time', options: { sortPolicy: 'low-to-high', updatePolicy: 'best' } },
    ],
  });
  await matrix.update([
    { id: 'ada', values: { kills: 3, time: 61 } },
    { id: 'bob', values: { kills: 1, time: 58 } },
  ]);
  assert.deepEqual(ids(await matrix.top('world', 'time')), ['bob', 'ada']);
  assert.deepEqual(await matrix.find('ada'), {
    id: 'ada',
    ranks: { world: { kills: 1, time: 2 } },
    scores: { world: { kills: 3, time: 61 } },
  });
});
