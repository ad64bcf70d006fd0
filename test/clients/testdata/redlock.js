import assert from 'node:assert/strict';
import { test } from 'node:test';
import Redlock from 'redlock';
import { ioredis } from './connect.js';

const hour = 3_600_000;
const redis = ioredis();

test('a lock has one holder until it is released', async () => {
  const redlock = new Redlock([redis], { retryCount: 0 });
  const lock = await redlock.lock(['a', 'b'], hour);
  await assert.rejects(redlock.lock('b', hour), { name: 'LockError' });
  await lock.extend(2 * hour);
  assert.ok((await redis.pttl('a')) > hour);
  await lock.unlock();
  await redlock.lock('b', hour);
});

test('workers take turns', async () => {
  const work = async () => {
    const client = ioredis();
    const lock = await new Redlock([client], { retryCount: -1, retryDelay: 5, retryJitter: 5 }).lock('turn', hour);
    await client.set('count', Number(await client.get('count')) + 1);
    await lock.unlock();
  };
  await Promise.all(Array.from({ length: 10 }, work));
  assert.equal(await redis.get('count'), '10');
});
