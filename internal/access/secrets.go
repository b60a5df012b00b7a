package access

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/javelin/javelin/lanceio/errs"
)

const (
	passwordScheme  = "pbkdf2-sha256"
	passwordRounds  = 600_000
	maxRounds       = 10_000_000
	apiTokenPrefix  = "jvl_"
	tokenHashPrefix = "sha256$"
)

var encoding = base64.RawURLEncoding

type passwordHash struct {
	rounds    int
	salt, key []byte
}

func parsePasswordHash(text string) (h passwordHash, ok bool) {
	parts := strings.Split(text, "$")
	if len(parts) != 4 || parts[0] != passwordScheme {
		return h, false
	}
	h.rounds, _ = strconv.Atoi(parts[1])
	h.salt, _ = encoding.DecodeString(parts[2])
	h.key, _ = encoding.DecodeString(parts[3])
	return h, h.rounds > 0 && h.rounds <= maxRounds && len(h.salt) > 0 && len(h.key) == sha256.Size
}

func (h passwordHash) matches(password string) bool {
	key, err := pbkdf2.Key(sha256.New, password, h.salt, h.rounds, sha256.Size)
	return err == nil && subtle.ConstantTimeCompare(key, h.key) == 1
}

// SetPassword stores a salted hash of a password.
func (u *User) SetPassword(password string) error {
	if password == "" {
		return errs.New(errs.Invalid, "the password is empty")
	}
	salt := make([]byte, 16)
	rand.Read(salt)
	key, err := pbkdf2.Key(sha256.New, password, salt, passwordRounds, sha256.Size)
	if err == nil {
		u.Password = fmt.Sprintf("%s$%d$%s$%s", passwordScheme, passwordRounds, encoding.EncodeToString(salt), encoding.EncodeToString(key))
	}
	return err
}

// NewToken makes an API token, which replaces any of the same label.
func (u *User) NewToken(label string) string {
	token := apiTokenPrefix + rand.Text()
	if u.Tokens == nil {
		u.Tokens = map[string]string{}
	}
	u.Tokens[label] = hashToken(token)
	return token
}

// hashToken needs no salt and no stretching, since a token is random.
func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return tokenHashPrefix + encoding.EncodeToString(sum[:])
}
