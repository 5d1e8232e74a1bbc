// Matching letters with waits, in time that does not grow with how many of either there are.
//
// A wait takes its letters all at once or not at all, so one that cannot proceed holds up no other.
// Until then it lies in the channel of one clause that lacks a letter.
#include "actors/mailbox.h"

#include "tables/hash.h"

#include <stdlib.h>
#include <string.h>

// The letters and waits of one name and tag. That of no tag has every letter of the name.
typedef struct WeftChannel {
  struct WeftChannel *next;
  WeftArray *name;
  WeftValue tag;
  WeftLetters letters;
  WeftWaits waits;
} Channel;

enum { CHANNELS_PER_BUCKET = 4 };

static const WeftValue no_tag = {.tag = WEFT_UNSET};
static bool is_tag(WeftValue tag) { return tag.tag != WEFT_UNSET; }

// ---- Letters and waits ----

WeftLetter *weft_letter_new(WeftLetterKind kind, WeftArray *name, WeftValue tag, WeftValue body) {
  WeftLetter *letter = weft_block_new(sizeof *letter);
  *letter = (WeftLetter){.kind = kind, .name = name, .tag = tag, .body = body};
  return letter;
}

void weft_letter_free(WeftLetter *letter) {
  weft_release(letter->tag);
  weft_release(letter->body);
  weft_block_free(letter, sizeof *letter);
}

void weft_letters_free(WeftLetters *letters) {
  for (WeftLetter *letter; (letter = TAILQ_FIRST(letters)); weft_letter_free(letter))
    TAILQ_REMOVE(letters, letter, link);
}

static size_t wait_size(int32_t count) { return sizeof(WeftWait) + count * sizeof(WeftClause); }

WeftWait *weft_wait_new(int32_t count, WeftValue resume) {
  WeftWait *wait = weft_block_new(wait_size(count));
  *wait = (WeftWait){.resume = resume, .site = weft_site, .count = count};
  for (int i = 0; i < count; i++) wait->clauses[i] = (WeftClause){.tag = no_tag};
  return wait;
}

void weft_wait_free(WeftWait *wait) {
  weft_release(wait->resume);
  for (WeftClause *clause = wait->clauses; clause < wait->clauses + wait->count; clause++) {
    weft_release(clause->tag);
    if (clause->letter) weft_letter_free(clause->letter);
  }
  weft_block_free(wait, wait_size(wait->count));
}

// ---- The table of channels ----

void weft_mailbox_init(WeftMailbox *mailbox) {
  *mailbox = (WeftMailbox){.buckets = &mailbox->only_bucket, .bucket_count = 1};
  TAILQ_INIT(&mailbox->ready);
}

static Channel **bucket_of(const WeftMailbox *mailbox, const WeftArray *name, WeftValue tag) {
  if (mailbox->bucket_count == 1) return mailbox->buckets;
  uint64_t hash = weft_mix((uintptr_t)name, weft_hash(tag, WEFT_BY_EQUAL).bits);
  return &mailbox->buckets[hash & (mailbox->bucket_count - 1)];
}

static bool is_for(const Channel *channel, const WeftArray *name, WeftValue tag) {
  return channel->name == name &&
         (weft_eq(channel->tag, tag) || (weft_is_counted(tag) && weft_equal(channel->tag, tag)));
}

static Channel *find(const WeftMailbox *mailbox, const WeftArray *name, WeftValue tag) {
  Channel *channel = *bucket_of(mailbox, name, tag);
  while (channel && !is_for(channel, name, tag)) channel = channel->next;
  return channel;
}

static void link_channel(WeftMailbox *mailbox, Channel *channel) {
  Channel **bucket = bucket_of(mailbox, channel->name, channel->tag);
  channel->next = *bucket;
  *bucket = channel;
}

// Gives all the channels as one chain, and leaves the table with `count` empty buckets.
static Channel *replace_buckets(WeftMailbox *mailbox, uint32_t count) {
  Channel *all = NULL;
  for (uint32_t i = 0; i < mailbox->bucket_count; i++) {
    for (Channel *channel; (channel = mailbox->buckets[i]); all = channel) {
      mailbox->buckets[i] = channel->next;
      channel->next = all;
    }
  }
  if (mailbox->bucket_count > 1) free((void *)mailbox->buckets);
  size_t size = count * sizeof(Channel *);
  mailbox->buckets =
      count > 1 ? memset(weft_reallocate(NULL, size), 0, size) : &mailbox->only_bucket;
  mailbox->bucket_count = count;
  return all;
}

static void grow(WeftMailbox *mailbox) {
  Channel *channel = replace_buckets(mailbox, 4 * mailbox->bucket_count);
  for (Channel *next; channel; channel = next) {
    next = channel->next;
    link_channel(mailbox, channel);
  }
}

static Channel *open_channel(WeftMailbox *mailbox, WeftArray *name, WeftValue tag) {
  Channel *channel = find(mailbox, name, tag);
  if (channel) return channel;
  if (++mailbox->channel_count > CHANNELS_PER_BUCKET * mailbox->bucket_count) grow(mailbox);
  channel = weft_block_new(sizeof *channel);
  *channel = (Channel){.name = name, .tag = weft_retain(tag)};
  TAILQ_INIT(&channel->letters);
  TAILQ_INIT(&channel->waits);
  link_channel(mailbox, channel);
  return channel;
}

static void free_channel(Channel *channel) {
  weft_release(channel->tag);
  weft_block_free(channel, sizeof *channel);
}

static void close_if_empty(WeftMailbox *mailbox, Channel *channel) {
  if (!TAILQ_EMPTY(&channel->letters) || !TAILQ_EMPTY(&channel->waits)) return;
  Channel **link = bucket_of(mailbox, channel->name, channel->tag);
  while (*link != channel) link = &(*link)->next;
  *link = channel->next;
  mailbox->channel_count--;
  free_channel(channel);
}

// ---- Matching ----

static bool claim(const WeftMailbox *mailbox, WeftClause *clause) {
  const Channel *channel = find(mailbox, clause->name, clause->tag);
  WeftLetter *letter = channel ? TAILQ_FIRST(&channel->letters) : NULL;
  while (letter && letter->is_claimed)
    letter = is_tag(clause->tag) ? TAILQ_NEXT(letter, tag_link) : TAILQ_NEXT(letter, link);
  if (letter) letter->is_claimed = true;
  return (clause->letter = letter);
}

static void unclaim(WeftWait *wait) {
  for (WeftClause *clause = wait->clauses; clause < wait->clauses + wait->count; clause++) {
    if (clause->letter) clause->letter->is_claimed = false;
    clause->letter = NULL;
  }
}

// Claims a letter for every clause, or claims none and gives a clause that lacks one. Clauses with
// tags go first, since the others could take the only letters that suit them.
static const WeftClause *claim_all(const WeftMailbox *mailbox, WeftWait *wait) {
  for (int tagged = 1; tagged >= 0; tagged--) {
    for (WeftClause *clause = wait->clauses; clause < wait->clauses + wait->count; clause++) {
      if (is_tag(clause->tag) != tagged || claim(mailbox, clause)) continue;
      unclaim(wait);
      return clause;
    }
  }
  return NULL;
}

static void take_claimed(WeftMailbox *mailbox, WeftWait *wait) {
  for (int i = 0; i < wait->count; i++) {
    WeftLetter *letter = wait->clauses[i].letter;
    Channel *channel = find(mailbox, letter->name, no_tag);
    TAILQ_REMOVE(&channel->letters, letter, link);
    close_if_empty(mailbox, channel);
    if (!is_tag(letter->tag)) continue;
    channel = find(mailbox, letter->name, letter->tag);
    TAILQ_REMOVE(&channel->letters, letter, tag_link);
    close_if_empty(mailbox, channel);
  }
  weft_mailbox_resume(mailbox, wait);
}

static void settle(WeftMailbox *mailbox, WeftWait *wait, const WeftClause *lacking) {
  if (!lacking) return take_claimed(mailbox, wait);
  Channel *channel = open_channel(mailbox, lacking->name, lacking->tag);
  TAILQ_INSERT_TAIL(&channel->waits, wait, link);
}

void weft_mailbox_wait(WeftMailbox *mailbox, WeftWait *wait) {
  settle(mailbox, wait, claim_all(mailbox, wait));
}

// The channel holds the letter, and so stays open until that is taken.
static void offer(WeftMailbox *mailbox, Channel *channel, const WeftLetter *letter) {
  for (WeftWait *wait = TAILQ_FIRST(&channel->waits), *next; wait && !letter->is_claimed;
       wait = next) {
    next = TAILQ_NEXT(wait, link);
    const WeftClause *lacking = claim_all(mailbox, wait);
    if (lacking && is_for(channel, lacking->name, lacking->tag)) continue;
    TAILQ_REMOVE(&channel->waits, wait, link);
    settle(mailbox, wait, lacking);
  }
}

void weft_mailbox_keep(WeftMailbox *mailbox, WeftLetter *letter) {
  Channel *named = open_channel(mailbox, letter->name, no_tag);
  TAILQ_INSERT_TAIL(&named->letters, letter, link);
  if (is_tag(letter->tag)) {
    Channel *tagged = open_channel(mailbox, letter->name, letter->tag);
    TAILQ_INSERT_TAIL(&tagged->letters, letter, tag_link);
    offer(mailbox, tagged, letter);
  }
  if (!letter->is_claimed) offer(mailbox, named, letter);
}

// ---- Emptying ----

void weft_mailbox_unpack(WeftMailbox *mailbox, WeftLetters *letters, WeftWaits *waits) {
  TAILQ_INIT(letters);
  TAILQ_INIT(waits);
  for (Channel *channel = replace_buckets(mailbox, 1), *next; channel; channel = next) {
    next = channel->next;
    if (!is_tag(channel->tag)) TAILQ_CONCAT(letters, &channel->letters, link);
    TAILQ_CONCAT(waits, &channel->waits, link);
    free_channel(channel);
  }
  mailbox->channel_count = 0;
}

void weft_mailbox_clear(WeftMailbox *mailbox) {
  WeftLetters letters;
  WeftWaits waits;
  weft_mailbox_unpack(mailbox, &letters, &waits);
  weft_letters_free(&letters);
  TAILQ_CONCAT(&waits, &mailbox->ready, link);
  for (WeftWait *wait; (wait = TAILQ_FIRST(&waits)); weft_wait_free(wait))
    TAILQ_REMOVE(&waits, wait, link);
}
