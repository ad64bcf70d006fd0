import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ioredis } from './connect.js';

for (const protocol of [2, 3]) {
  const redis = ioredis({ protocol, db: protocol, connectionName: 'app' });
  const other = ioredis({ protocol, db: protocol });

  test(`RESP${protocol}: the five types`, async () => {
    const bytes = Buffer.from([0, 255, 13, 10]);
    await redis.set('string', bytes, 'EX', 3600);
    assert.deepEqual(await redis.getBuffer('string'), bytes);
    await redis.hset('hash', { a: 1, b: 'two' });
    assert.deepEqual(await redis.hgetall('hash'), { a: '1', b: 'two' });
    await redis.rpush('list', 'a', 'b');
    assert.deepEqual(await redis.lrange('list', 0, -1), ['a', 'b']);
    await redis.sadd('set', 2, 1);
    assert.deepEqual(await redis.smembers('set'), ['1', '2']);
    await redis.zadd('zset', 1.5, 'a');
    assert.deepEqual(await redis.zrange('zset', 0, -1, 'WITHSCORES'), ['a', '1.5']);
    await assert.rejects(redis.incr('hash'), /WRONGTYPE/);
    assert.equal(await redis.client('GETNAME'), 'app');
  });

  test(`RESP${protocol}: pipelines, transactions and scripts`, async () => {
    const [[, one], [, two]] = await redis.pipeline().incr('n').incr('n').exec();
    assert.deepEqual([one, two], [1, 2]);
    assert.deepEqual(await redis.multi().incr('n').exec(), [[null, 3]]);
    await redis.watch('n');
    await other.incr('n');
    assert.equal(await redis.multi().incr('n').exec(), null);
    redis.defineCommand('double', { numberOfKeys: 1, lua: "return redis.call('GET', KEYS[1]) * 2" });
    assert.equal(await redis.double('n'), 8);
  });

  test(`RESP${protocol}: a blocking pop and a scan`, async () => {
    const popped = other.blpop('jobs', 0);
    await redis.lpush('jobs', 'first');
    assert.deepEqual(await popped, ['jobs', 'first']);
    await redis.mset(Array.from({ length: 500 }, (_, i) => [`scan:${i}`, i]).flat());
    const pages = await redis.scanStream({ match: 'scan:*' }).toArray();
    assert.equal(new Set(pages.flat()).size, 500);
  });
}
