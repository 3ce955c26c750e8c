/*
 * time_zone.c
 *	  Between instants and local times, in one time zone.
 *
 * PostgreSQL searches the zone's transitions for every value.  But the answer is an
 * offset from UTC that is the same for a whole day, but for about two days a year, and
 * data spans few days.  So we ask it once for each day, and remember the offsets of the
 * last few zones.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "expr/time_zone.h"
#include "kernel/text.h"

#define REMEMBERED_ZONES 4
#define KEYS_PER_ZONE ((uint32) ((TIMESTAMP_END_DAY - FIRST_DAY) / REMEMBERED_DAYS + 1))

/* Only a zone that a user has made up lies further from UTC. */
#define MAX_USUAL_OFFSET (16L * SECS_PER_HOUR)

static Zone *
zone_of(pg_tz *rules)
{
	static Zone zones[REMEMBERED_ZONES];
	static unsigned next;
	Zone *zone;

	for (int i = 0; i < REMEMBERED_ZONES; i++)
	{
		if (zones[i].rules == rules)
			return &zones[i];
	}
	zone = &zones[next++ % REMEMBERED_ZONES];

	/*
	 * Clearing the days each time would be too slow for a subquery run for many zones.
	 */
	if (zone->first_key > PG_UINT32_MAX - 2 * KEYS_PER_ZONE)
		memset(zone, 0, sizeof(Zone));
	zone->first_key += KEYS_PER_ZONE;
	zone->rules = rules;
	return zone;
}

Zone *
zone_of_session(void)
{
	return zone_of(session_timezone);
}

/*
 * An abbreviation goes before a zone of its name.  From PostgreSQL 18 on, the session's
 * zone defines some: after SET TIME ZONE 'UTC+3', "UTC" lies three hours west.
 */
static bool
means_zone(char *name)
{
	bool is_utc = strcmp(name, "utc") == 0;
	int offset;
	int kind;

	if (!is_utc && strchr(name, '/') == NULL)
		return false;
	kind = find_zone_abbreviation(name, &offset);
	return kind == UNKNOWN_FIELD || (is_utc && kind == TZ && offset == 0);
}

Zone *
zone_named(Cell name)
{
	Text text = text_is_toasted(name) ? (Text){0} : text_of(&name);
	char spelled[TZ_STRLEN_MAX];
	pg_tz *rules;

	if (text.length == 0 || text.length >= sizeof(spelled))
		return NULL;
	for (uint32 at = 0; at < text.length; at++)
		spelled[at] = (char) pg_ascii_tolower(text.bytes[at]);
	spelled[text.length] = '\0';
	rules = means_zone(spelled) ? pg_tzset(spelled) : NULL;
	return rules != NULL && pg_tz_acceptable(rules) ? zone_of(rules) : NULL;
}

static int32
find_midnight_offset(pg_tz *rules, int64 day)
{
	struct pg_tm midnight = {0};

	j2date((int) day + POSTGRES_EPOCH_JDATE, &midnight.tm_year, &midnight.tm_mon,
		   &midnight.tm_mday);
	return -DetermineTimeZoneOffset(&midnight, rules);
}

static int32
find_utc_day_offset(pg_tz *rules, int64 day)
{
	pg_time_t start = timestamptz_to_time_t(day * USECS_PER_DAY);
	long offsets[2] = {0};
	int are_daylight[2];
	pg_time_t change;
	int nchanges = pg_next_dst_boundary(&start, &offsets[0], &are_daylight[0], &change,
										&offsets[1], &are_daylight[1], rules);
	const struct pg_tm *local = pg_localtime(&start, rules);

	if (local == NULL || nchanges < 0 ||
		(nchanges > 0 && change <= start + SECS_PER_DAY) ||
		local->tm_gmtoff != offsets[0] || labs(offsets[0]) > MAX_USUAL_OFFSET ||
		labs(offsets[1]) > MAX_USUAL_OFFSET)
		return CHANGING_OFFSET;
	return (int32) local->tm_gmtoff;
}

int32
find_offset(Zone *zone, OffsetKind kind, int64 day)
{
	return (kind == AT_LOCAL_MIDNIGHT ? find_midnight_offset
									  : find_utc_day_offset)(zone->rules, day);
}

int64
as_instant(Oid type, Datum value)
{
	int overflow = 0;
	Cell instant;

	if (type == TIMESTAMPOID
			? !from_local_time(zone_of_session(), (Cell) value, &instant)
			: !from_local_midnight(zone_of_session(), DatumGetDateADT(value), &instant))
		instant = instant_or_overflow(type != TIMESTAMPOID, value, &overflow);
	return overflow == 0 ? instant : overflow > 0 ? DT_NOEND - 1 : DT_NOBEGIN + 1;
}
