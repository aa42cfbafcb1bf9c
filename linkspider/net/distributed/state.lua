-- The Redis keys that the workers of a run share. Every call runs state.lua, queue.lua and workers.lua,
-- joined into one script. The database holds the results. Everything here can be rebuilt from it, and
-- expires some time after the last worker has left. Times are in milliseconds.

local key_prefix, operation, this_worker, args = ARGV[1], ARGV[2], ARGV[3], cjson.decode(ARGV[4])
local call = redis.call
local clock = call('TIME')
local now = clock[1] * 1000 + math.ceil(clock[2] / 1000) -- the workers' own clocks are never compared
local KEY_TTL = 3600 * 1000
local SITE = '' -- the host name that stands for the site's own queue
local operations = {}

local KEY_NAMES = {
  'run', -- hash: the run's settings, number, counters, ending, reporter and result
  'workers', -- sorted set: the workers, scored by the time their leases expire
  'dismissed', -- set: the workers whose leases have expired
  'crawling', -- set: the workers that have not called `finish` yet
  'at_site', -- set: the workers that are busy with onsite URLs
  -- hash: a URL's digest to "q" (queued) or "c" (claimed) followed by its record, "host order entry",
  -- or to "d" (done) followed by its outcome
  'urls',
  'queue', -- sorted set, in lexical order: "host order digest" for each queued URL
  'claims', -- hash: a digest to the worker that has claimed the URL and not acknowledged it yet
  'waits', -- hash: a digest to the digest of the URL whose check it waits for
  'hosts', -- sorted set: the offsite hosts with queued URLs, scored by when the next may be claimed
  'held', -- set: the hosts that are deferred until the site has been crawled
  'delays', -- hash: a host to the delay between its requests
  'gates', -- hash: the host locks; a host to the worker that holds it, or to the time when it is free
  'variants', -- hash: a page to the number of its query variants
  'counted', -- set: the digests of the variants that have been counted
  'news', -- list: the events that workers send to each other, each as "time JSON"
  'tally', -- hash: the counts of all workers together
}

local function instance_keys(instance)
  local keys = {}
  for _, name in ipairs(KEY_NAMES) do keys[name] = key_prefix .. ':' .. instance .. ':' .. name end
  return keys
end

local key = instance_keys(args.instance)

local function get_run_field(field) return call('HGET', key.run, field) end
