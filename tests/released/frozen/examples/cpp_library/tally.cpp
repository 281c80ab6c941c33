// A whole "library" in C++: LWE modulo 2^32, a sum and a keyswitch. tally.py gives its formula.
//
//   c++ -std=c++17 -O2 -DORPHEUS_PROBES -I../../probes/include tally.cpp -o tally
//   orpheus data_generation ./tally my-machine tally.py 128
//   orpheus training_cost_model ./tally my-machine tally.py
//   orpheus parameter_generation --retest ./tally my-machine tally.py 2^-40 128
//
// Its random numbers are seeded and predictable: it measures, and protects nothing.

#include <orpheus_probe.hpp>

#include <chrono>
#include <cmath>
#include <iostream>
#include <map>
#include <random>

using Word = std::uint32_t;
using Vector = std::vector<Word>;  // A secret, or a ciphertext with its body last.

std::mt19937_64 generator;

Vector new_secret(std::size_t dimension) {
  Vector secret(dimension);
  for (Word& bit : secret) bit = generator() & 1;
  return secret;
}

Vector encrypt(const Vector& secret, Word plaintext, double sigma) {
  Vector ciphertext(secret.size() + 1);
  Word body = plaintext + std::llround(std::normal_distribution<>(0, sigma)(generator));
  for (std::size_t i = 0; i < secret.size(); ++i) body += (ciphertext[i] = generator()) * secret[i];
  ciphertext.back() = body;
  return ciphertext;
}

void add_multiple(Vector& sum, const Vector& term, Word factor) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * term[i];
}

struct SwitchingKey {
  int base_log, level;
  std::vector<Vector> rows;  // For each secret bit, one for each digit, the lowest first.

  SwitchingKey(const Vector& from, const Vector& to, int base_log, int level, double sigma)
      : base_log(base_log), level(level) {
    for (Word bit : from)
      for (int digit = level; digit > 0; --digit)
        rows.push_back(encrypt(to, bit << (32 - digit * base_log), sigma));
  }

  Vector apply(const Vector& input) const {
    Vector output(rows[0].size());
    output.back() = input.back();
    const int dropped = 32 - base_log * level;
    const Word base = Word{1} << base_log;
    for (std::size_t i = 0, row = 0; i + 1 < input.size(); ++i) {
      // Digits in [−B/2, B/2) average −1/2, which would bias the result. Each odd word is
      // decomposed by its opposite, so that each row sees both signs over many ciphertexts.
      const Word sign = input[i] & 1 ? -1 : 1;
      Word rest = (sign * input[i] + (Word{1} << (dropped - 1))) >> dropped;
      for (int digit = 0; digit < level; ++digit) {
        const Word value = ((rest + base / 2) & (base - 1)) - base / 2;
        rest = (rest - value) >> base_log;
        add_multiple(output, rows[row++], -sign * value);
      }
    }
    return output;
  }
};

template <class Step>
Vector timed(const char* name, Step step) {
  const auto start = std::chrono::steady_clock::now();
  Vector result = step();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  ORPHEUS(timing(name, taken.count()));
  return result;
}

int main(int count, char** words) {
  std::map<std::string, std::string> given;
  for (int i = 1; i < count; ++i) {
    const std::string word = words[i];
    if (word == "--version") return std::cout << "1.0\n", 0;
    given[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    ORPHEUS(note(word.substr(0, word.find('=')), word.substr(word.find('=') + 1)));
  }
  if (given["pattern"] != "tally" || given.count("key_bound_log2.ballot"))
    return std::cerr << "only the pattern `tally` with Gaussian noise is implemented\n", 1;
  const auto integer = [&](const char* name) { return std::stoull(given.at(name)); };
  const auto sigma = [&](std::string key) {
    return std::exp2(std::stod(given.at("key_log2_sigma." + key)));
  };
  const std::uint64_t p = integer("arg.p");
  const double ballot_sigma = sigma("ballot");

  generator.seed(integer("seed"));
  const Vector voters = new_secret(integer("n")), counter = new_secret(integer("m"));
  const SwitchingKey key(voters, counter, integer("switch_base_log"), integer("switch_level"),
                         sigma("switch"));
  // The two secrets may be of one size, so each has a name.
  ORPHEUS(key(voters.data(), voters.size(), "voters"));
  ORPHEUS(key(counter.data(), counter.size(), "counter"));

  for (auto run = integer("runs"); run > 0; --run) {
    std::vector<Vector> ballots(integer("arg.ballots"));
    std::uint64_t total = 0;
    for (Vector& ballot : ballots) {
      const std::uint64_t vote = generator() & 1;
      ballot = encrypt(voters, (vote << 32) / p, ballot_sigma);
      total += vote;
    }
    const Vector sum = timed("sum", [&] {
      Vector sum(voters.size() + 1);
      for (const Vector& ballot : ballots) add_multiple(sum, ballot, 1);
      return sum;
    });
    const Vector reply = timed("switch", [&] { return key.apply(sum); });
    ORPHEUS(probe("after_sum").key("voters").slots(p).expect(total)
                .lwe(sum.data(), voters.size(), sum.back()));
    ORPHEUS(probe("decryption").key("counter").slots(p).expect(total)
                .lwe(reply.data(), counter.size(), reply.back()));
  }
}
