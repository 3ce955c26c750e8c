/*
 * pins.c
 *	  How many buffers a scan may keep pinned.
 *
 * PostgreSQL's scan pins one page.  Ours pin more, and keep them when a LIMIT or a
 * cursor stops asking.  So all pins beyond each scan's first come from one allowance
 * for the whole backend: a small share of the buffers that would be left if every
 * relation of the query had its one.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"

#include "storage/heap/pins.h"

/* Nobody else needs our local buffers, but our other queries and cursors do. */
#define LOCAL_BUFFERS_PER_EXTRA_PIN 32

struct PinAccount
{
	MemoryContextCallback on_free;
	int *total; /* the backend's extra pins on this kind of buffer */
	int allowance;
	int extra;
};

static int extra_local_pins;
static int extra_shared_pins;

/* After an error the pins are released without us. */
static void
close_account(void *account)
{
	pins_held(account, 0);
}

PinAccount *
pin_account_open(Relation relation, int nrelations)
{
	PinAccount *account = palloc(sizeof(PinAccount));

	*account = (PinAccount){.on_free = {close_account, account}};
	if (RelationUsesLocalBuffers(relation))
	{
		account->total = &extra_local_pins;
		account->allowance =
			(num_temp_buffers - nrelations) / LOCAL_BUFFERS_PER_EXTRA_PIN;
	}
	else
	{
		/* All backends together leave half of the buffers alone. */
		account->total = &extra_shared_pins;
		account->allowance = (NBuffers - nrelations) / 2 / MaxBackends;
	}
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &account->on_free);
	return account;
}

int
pins_allowed(const PinAccount *account)
{
	int of_others = *account->total - account->extra;

	return 1 + Max(0, account->allowance - of_others);
}

void
pins_held(PinAccount *account, int count)
{
	int extra = Max(0, count - 1);

	/* Pins taken earlier may stay, though others have since used the allowance. */
	Assert(count >= 0 && (count <= pins_allowed(account) || extra <= account->extra));
	*account->total += extra - account->extra;
	account->extra = extra;
	Assert(*account->total >= 0);
}
