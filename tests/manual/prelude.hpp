#pragma once

// The names that the manual's snippets take as given.

#include <unistd.h>

#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <map>
#include <ringscribe/ringscribe.hpp>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace rs = ringscribe;

extern rs::Writer writer;
extern std::int64_t step, steps, checkpoint_step;
extern std::size_t height, width, row, count, triangles, batch_size;
extern double value;
extern const float* pointer;
extern const std::uint16_t* bits;
extern std::vector<float> weights, gradients, bias, pixels, scores, points, vectors, actions,
    samples, losses, rewards;
extern std::vector<int> labels, faces, loss_steps, dones;
extern std::vector<std::string> words;
extern std::string graph_def_bytes, model_json, png_bytes, config_text;

double train_one_batch();
double validate();
double expensive();
