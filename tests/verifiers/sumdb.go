// Checks an audit package with golang.org/x/mod/sumdb alone. Usage: sumdb PACKAGE KEY
package main

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// The seal's header and text, and the end of the archive.
const trailer = 2048

type line struct {
	Seq        int64
	Entry      string
	Checkpoint string
	Proof      []tlog.Hash
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func open(checkpoint string, keys note.Verifiers) tlog.Tree {
	lines := strings.Split(must(note.Open([]byte(checkpoint), keys)).Text, "\n")
	return tlog.Tree{N: must(strconv.ParseInt(lines[1], 10, 64)), Hash: must(tlog.ParseHash(lines[2]))}
}

func main() {
	file := must(os.ReadFile(os.Args[1]))
	keys := note.VerifierList(must(note.NewVerifier(os.Args[2])))
	var head tlog.Tree
	var entries, checkpoints, seals int
	archive := tar.NewReader(bytes.NewReader(file))
	for {
		member, err := archive.Next()
		if err == io.EOF {
			break
		}
		name := must(member, err).Name
		if name == "seal.txt" {
			digest := sha256.Sum256(file[:len(file)-trailer])
			seal := must(note.Open(must(io.ReadAll(archive)), keys))
			if seal.Text != fmt.Sprintf("ambit-audit 1\n%x\n", digest) {
				log.Fatal("the seal is of other bytes")
			}
			seals++
		}
		for items := json.NewDecoder(archive); strings.Contains(name, ".json") && items.More(); {
			var it line
			check(items.Decode(&it))
			switch {
			case name == "manifest.json":
				head = open(it.Checkpoint, keys)
			case name == "checkpoints.jsonl":
				earlier := open(it.Checkpoint, keys)
				check(tlog.CheckTree(it.Proof, head.N, head.Hash, earlier.N, earlier.Hash))
				checkpoints++
			case strings.HasPrefix(name, "entries/"):
				check(tlog.CheckRecord(it.Proof, head.N, head.Hash, it.Seq, tlog.RecordHash([]byte(it.Entry))))
				entries++
			}
		}
	}
	fmt.Println(entries, checkpoints, seals)
}
