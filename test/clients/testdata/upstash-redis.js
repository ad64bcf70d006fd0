import assert from 'node:assert/strict';
import { test } from 'node:test';
import { upstash } from './connect.js';

const redis = upstash();

test('values come back as they were stored', async () => {
  for (const value of [{ name: 'Zoë', tags: [1, 2] }, 'OK', 'naïve ✓', 12.5]) {
    assert.equal(await redis.set('key', value, { ex: 3600 }), 'OK');
    assert.deepEqual(await redis.get('key'), value);
  }
  assert.equal(await redis.get('missing'), null);
});

test('collections', async () => {
  await redis.hset('hash', { a: 1, b: 'two' });
  assert.deepEqual(await redis.hgetall('hash'), { a: 1, b: 'two' });
  await redis.rpush('list', 'a', 'b');
  assert.deepEqual(await redis.lrange('list', 0, -1), ['a', 'b']);
  await redis.sadd('set', 'a');
  assert.deepEqual(await redis.smismember('set', ['a', 'b']), [1, 0]);
  await redis.zadd('zset', { score: 1.5, member: 'a' });
  assert.deepEqual(await redis.zrange('zset', 0, -1, { withScores: true }), ['a', 1.5]);
  assert.deepEqual(await redis.scan(0, { match: 'z*', count: 1000 }), ['0', ['zset']]);
  await assert.rejects(redis.incr('hash'), /WRONGTYPE/);
});

test('pipelines, transactions and scripts', async () => {
  assert.deepEqual(await redis.pipeline().incr('n').incr('n').exec(), [1, 2]);
  assert.deepEqual(await redis.multi().incr('n').get('n').exec(), [3, 3]);
  assert.deepEqual(await Promise.all([redis.incr('n'), redis.incr('n')]), [4, 5]);
  const script = redis.createScript("return redis.call('INCRBY', KEYS[1], ARGV[1])");
  assert.equal(await script.exec(['n'], ['10']), 15);
});
