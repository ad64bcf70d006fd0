import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RateLimiterRedis } from 'rate-limiter-flexible';
import { ioredis } from './connect.js';

const limiter = new RateLimiterRedis({ storeClient: ioredis(), points: 5, duration: 3600 });

test('admits exactly its points', async () => {
  const answers = await Promise.allSettled(Array.from({ length: 20 }, () => limiter.consume('ada')));
  assert.equal(answers.filter((answer) => answer.status === 'fulfilled').length, 5);
  const state = await limiter.get('ada');
  assert.equal(state.consumedPoints, 20);
  assert.ok(state.msBeforeNext > 0);
});

test('penalty, reward, block and delete', async () => {
  assert.equal((await limiter.penalty('bob', 3)).remainingPoints, 2);
  assert.equal((await limiter.reward('bob', 1)).remainingPoints, 3);
  await limiter.block('bob', 3600);
  await assert.rejects(limiter.consume('bob'), { remainingPoints: 0 });
  assert.ok(await limiter.delete('bob'));
  assert.equal((await limiter.consume('bob')).remainingPoints, 4);
});
