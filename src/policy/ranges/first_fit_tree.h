#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/slots.h"

namespace vkpool {

/// Numbered lists, each sorted by key, that give the answer of a first-fit walk in logarithmic
/// time. Each is a treap whose nodes know the largest size below them, which no standard container
/// keeps.
template <typename Key>
class FirstFitTree {
 public:
  FirstFitTree() { nodes_.add({}); }

  /// Adds an entry, or changes the one with this key.
  void set(size_t list, Key key, uint64_t size, uint32_t id) {
    uint32_t& root = grow_to(roots_, list);
    root = set(root, {key, size, size, id});
  }
  /// Does nothing if no entry has this key.
  void erase(size_t list, Key key) {
    if (list < roots_.size()) roots_[list] = erase_below(roots_[list], key);
  }

  /// Returns the id of the list's first entry of at least `size` bytes, or `kNone`. The size must
  /// not be 0.
  uint32_t first_fit(size_t list, uint64_t size) const {
    const Node* node = &nodes_[list < roots_.size() ? roots_[list] : kEmpty];
    if (node->largest < size) return kNone;
    for (;;) {
      const Node& left = nodes_[node->left];
      if (left.largest < size && node->size >= size) return node->id;
      node = left.largest < size ? &nodes_[node->right] : &left;
    }
  }

 private:
  /// The node at index 0 stands for no node.
  static constexpr uint32_t kEmpty = 0;

  struct Node {
    Key key{};
    uint64_t size = 0;
    uint64_t largest = 0;
    uint32_t id = kNone;
    uint32_t priority = 0;
    uint32_t left = kEmpty;
    uint32_t right = kEmpty;
  };

  // The rest each return the new top of the subtree.

  uint32_t summarise(uint32_t top) {
    Node& node = nodes_[top];
    node.largest = std::max({node.size, nodes_[node.left].largest, nodes_[node.right].largest});
    return top;
  }

  uint32_t set(uint32_t top, const Node& entry) {
    if (top == kEmpty) {
      top = nodes_.add(entry);
      nodes_[top].priority = static_cast<uint32_t>(random_());
      return top;
    }
    if (entry.key == nodes_[top].key) {
      nodes_[top].size = entry.size;
      nodes_[top].id = entry.id;
      return summarise(top);
    }
    const bool goes_left = entry.key < nodes_[top].key;
    const auto side = goes_left ? &Node::left : &Node::right;
    const auto other_side = goes_left ? &Node::right : &Node::left;
    const uint32_t child = set(nodes_[top].*side, entry);
    const bool rises = nodes_[child].priority > nodes_[top].priority;
    nodes_[top].*side = rises ? std::exchange(nodes_[child].*other_side, top) : child;
    summarise(top);
    return rises ? summarise(child) : top;
  }

  uint32_t erase_below(uint32_t top, Key key) {
    if (top == kEmpty) return kEmpty;
    Node& node = nodes_[top];
    if (key == node.key) {
      const uint32_t rest = join(node.left, node.right);
      nodes_.remove(top);
      return rest;
    }
    uint32_t& child = key < node.key ? node.left : node.right;
    child = erase_below(child, key);
    return summarise(top);
  }

  uint32_t join(uint32_t left, uint32_t right) {
    if (left == kEmpty || right == kEmpty) return std::max(left, right);
    if (nodes_[left].priority > nodes_[right].priority) {
      nodes_[left].right = join(nodes_[left].right, right);
      return summarise(left);
    }
    nodes_[right].left = join(left, nodes_[right].left);
    return summarise(right);
  }

  Slots<Node> nodes_;
  std::vector<uint32_t> roots_;
  std::minstd_rand random_;
};

}  // namespace vkpool
