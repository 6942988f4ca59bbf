// Four threads play a bandit with ten arms, and log through the C interface. Each thread is a
// worker, and the chart of the reward is the mean of all four.
//
// Usage: bandit [DIRECTORY]

#define _POSIX_C_SOURCE 200809L  // NOLINT(bugprone-reserved-identifier): for rand_r

#include <pthread.h>
#include <ringscribe/ringscribe.h>
#include <stdio.h>
#include <stdlib.h>

enum { players = 4, arms = 10, rounds = 5000 };

typedef struct {
  rs_writer* writer;
  unsigned seed;
  double estimates[arms];
  int status;
} Player;

static double uniform(Player* player) { return rand_r(&player->seed) / (RAND_MAX + 1.0); }

static int best_arm(const Player* player) {
  int best = 0;
  for (int arm = 1; arm < arms; ++arm) {
    best = player->estimates[arm] > player->estimates[best] ? arm : best;
  }
  return best;
}

static void* play(void* argument) {
  Player* const player = argument;
  const rs_series_options mean = {
      .struct_size = sizeof mean, .reduce = RS_REDUCE_MEAN, .contributors = players};
  rs_series* const rewards = rs_writer_series(player->writer, "reward", &mean);
  player->status = rewards != NULL ? RS_OK : rs_error_code();
  int pulls[arms] = {0};
  for (int step = 0; step < rounds && player->status >= RS_OK; ++step) {
    const int explores = uniform(player) < 200.0 / (step + 200);
    const int arm = explores ? (int)(uniform(player) * arms) : best_arm(player);
    const double reward = arm + uniform(player);  // The last arm pays best.
    player->estimates[arm] += (reward - player->estimates[arm]) / ++pulls[arm];
    player->status = rs_series_record(rewards, reward, step);
  }
  if (player->status < RS_OK) {
    fprintf(stderr, "%s\n", rs_error_message());
  }
  rs_series_free(rewards);
  return NULL;
}

int main(int argc, char** argv) {
  rs_writer* const writer = rs_writer_open(argc > 1 ? argv[1] : "runs/bandit", NULL);
  if (writer == NULL) {
    fprintf(stderr, "%s\n", rs_error_message());
    return 1;
  }
  rs_text(writer, "about", "Arm *n* pays from *n* to *n* + 1.", 0);

  Player all[players];
  pthread_t threads[players];
  for (int i = 0; i < players; ++i) {
    all[i] = (Player){.writer = rs_writer_worker(writer, NULL), .seed = (unsigned)i + 1};
    if (pthread_create(&threads[i], NULL, play, &all[i]) != 0) {
      return 1;
    }
  }
  int learned = 0;
  for (int i = 0; i < players; ++i) {
    pthread_join(threads[i], NULL);
    rs_writer_close(all[i].writer);
    learned += all[i].status == RS_OK && best_arm(&all[i]) == arms - 1;
  }
  const rs_array estimates = rs_vector(all[0].estimates, RS_FLOAT64, arms);
  rs_histogram(writer, "estimates", &estimates, rounds, arms);

  if (rs_writer_close(writer) != RS_OK) {
    fprintf(stderr, "%s\n", rs_error_message());
    return 1;
  }
  printf("%d of %d players found the best arm\n", learned, players);
  return learned == players ? 0 : 1;
}
