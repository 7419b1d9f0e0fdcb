#include "cornu/kernels/beam_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

namespace cornu::kernels {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();
constexpr std::int64_t kNone = -1;

double log_add(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == kNever ? a : a + std::log1p(std::exp(b - a));
}

/// A node of the trie of label sequences. A prefix that leaves the beam and returns is the same
/// node, so that its paths still merge with those of its children.
struct Prefix {
  std::int64_t parent = kNone;
  std::int64_t label = kNone;
  std::int64_t length = 0;
  std::int64_t first_child = kNone;
  std::int64_t next_sibling = kNone;
  std::int64_t rank = kNone;  ///< Its place in the beam.
};

/// A prefix, with the log probabilities of its paths that end in a blank and in its last label.
struct Hypothesis {
  std::int64_t prefix;
  double blank;
  double label;

  double total() const { return log_add(blank, label); }
};

/// Hypothesis `index / classes`, followed by class `index % classes`. The blank leaves it as it is.
struct Candidate {
  double score;
  std::int64_t index;

  bool operator<(const Candidate& other) const {
    return score != other.score ? score > other.score : index < other.index;
  }
};

/// The search of one sequence, in memory that the caller provides.
class Search {
 public:
  static std::size_t bytes(const BeamSearch& shape) {
    return sizeof(Prefix) +
           shape.beam_width * (2 * sizeof(Hypothesis) + shape.classes * sizeof(Candidate) +
                               shape.steps * sizeof(Prefix));
  }

  Search(const BeamSearch& shape, std::byte* memory)
      : shape_(shape),
        beam_(reinterpret_cast<Hypothesis*>(memory)),
        unextended_(beam_ + shape.beam_width),
        candidates_(reinterpret_cast<Candidate*>(unextended_ + shape.beam_width)),
        prefixes_(reinterpret_cast<Prefix*>(candidates_ + shape.beam_width * shape.classes)) {
    prefixes_[0] = {.rank = 0};
    beam_[0] = {0, 0, kNever};
  }

  template <typename T>
  void advance(const T* step) {
    const std::int64_t classes = shape_.classes;
    for (std::int64_t i = 0; i < size_; ++i) {
      const Hypothesis& from = beam_[i];
      const std::int64_t last = prefixes_[from.prefix].label;
      const double total = from.total();
      for (std::int64_t c = 0; c < classes; ++c) {
        // A label repeats only after a blank.
        candidates_[i * classes + c] = {(c == last ? from.blank : total) + step[c],
                                        i * classes + c};
      }
      unextended_[i] = {from.prefix, total + step[shape_.blank],
                        last == kNone ? kNever : from.label + step[last]};
    }
    for (std::int64_t i = 0; i < size_; ++i) {
      const Prefix& prefix = prefixes_[beam_[i].prefix];
      const std::int64_t parent = prefix.parent == kNone ? kNone : prefixes_[prefix.parent].rank;
      if (parent != kNone) {
        Candidate& same = candidates_[parent * classes + prefix.label];
        unextended_[i].label = log_add(unextended_[i].label, std::exchange(same.score, kNever));
      }
      candidates_[i * classes + shape_.blank].score = unextended_[i].total();
    }
    keep_best();
  }

  /// Writes the labels of the path at `rank`, and returns its score.
  double write(std::int64_t rank, std::int32_t* labels) const {
    if (rank >= size_) return kNever;
    for (const Prefix* at = prefixes_ + beam_[rank].prefix; at->length > 0;
         at = prefixes_ + at->parent) {
      labels[at->length - 1] = static_cast<std::int32_t>(at->label);
    }
    return beam_[rank].total();
  }

 private:
  void keep_best() {
    for (std::int64_t i = 0; i < size_; ++i) prefixes_[beam_[i].prefix].rank = kNone;
    Candidate* const end =
        std::remove_if(candidates_, candidates_ + size_ * shape_.classes,
                       [](const Candidate& candidate) { return !(candidate.score > kNever); });
    size_ = std::min(end - candidates_, shape_.beam_width);
    std::partial_sort(candidates_, candidates_ + size_, end);
    for (std::int64_t i = 0; i < size_; ++i) {
      const Hypothesis& from = unextended_[candidates_[i].index / shape_.classes];
      const std::int64_t label = candidates_[i].index % shape_.classes;
      beam_[i] = label == shape_.blank
                     ? from
                     : Hypothesis{child_of(from.prefix, label), kNever, candidates_[i].score};
      prefixes_[beam_[i].prefix].rank = i;
    }
  }

  std::int64_t child_of(std::int64_t parent, std::int64_t label) {
    Prefix& above = prefixes_[parent];
    for (std::int64_t at = above.first_child; at != kNone; at = prefixes_[at].next_sibling) {
      if (prefixes_[at].label == label) return at;
    }
    prefixes_[prefix_count_] = {.parent = parent,
                                .label = label,
                                .length = above.length + 1,
                                .next_sibling = std::exchange(above.first_child, prefix_count_)};
    return prefix_count_++;
  }

  const BeamSearch& shape_;
  Hypothesis* beam_;
  Hypothesis* unextended_;
  Candidate* candidates_;
  Prefix* prefixes_;
  std::int64_t size_ = 1;
  std::int64_t prefix_count_ = 1;
};

template <typename T>
void decode(const BeamSearch& shape, std::span<const T> steps, std::int32_t* labels, T* scores,
            std::byte* memory) {
  std::fill_n(labels, shape.top_paths * shape.steps, -1);
  if (std::ranges::any_of(steps, [](T value) { return std::isnan(value); })) {
    std::fill_n(scores, shape.top_paths, std::numeric_limits<T>::quiet_NaN());
    return;
  }
  Search search(shape, memory);
  for (std::size_t at = 0; at < steps.size(); at += shape.classes) search.advance(&steps[at]);
  for (std::int64_t rank = 0; rank < shape.top_paths; ++rank) {
    scores[rank] = static_cast<T>(search.write(rank, labels + rank * shape.steps));
  }
}

}  // namespace

std::size_t BeamSearch::scratch_bytes() const { return parts * Search::bytes(*this); }

void BeamSearch::run(const void* log_probabilities, const std::int32_t* lengths,
                     std::int32_t* labels, void* scores, void* scratch) const {
  const auto run_part = [&]<typename T>(T* all_scores, int part) {
    const Range range = share_of(sequences, part, parts);
    for (std::int64_t i = range.begin; i < range.end; ++i) {
      const T* first = static_cast<const T*>(log_probabilities) + i * steps * classes;
      const std::int64_t length = std::clamp<std::int64_t>(lengths[i], 0, steps);
      decode<T>(*this, {first, first + length * classes}, labels + i * top_paths * steps,
                all_scores + i * top_paths,
                static_cast<std::byte*>(scratch) + part * Search::bytes(*this));
    }
  };
  run_parts(parts, [&](int part) {
    type == Type::float32 ? run_part(static_cast<float*>(scores), part)
                          : run_part(static_cast<double*>(scores), part);
  });
}

}  // namespace cornu::kernels
