package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"github.com/javelin/javelin/internal/access"
)

type userCommand struct {
	AuthFile string `required:"" placeholder:"FILE" help:"The file of users; add creates it."`

	Add      userAdd      `cmd:"" help:"Add a user. The password comes from a prompt or from standard input."`
	Password userPassword `cmd:"" help:"Set a user's password, which ends the user's logins."`
	Token    userToken    `cmd:"" help:"Make an API token and print it, or revoke one."`
	Grant    userGrant    `cmd:"" help:"Give a user rights."`
	Revoke   userRevoke   `cmd:"" help:"Take rights back."`
	Remove   userRemove   `cmd:"" help:"Remove a user."`
	List     userList     `cmd:"" help:"List the users and their rights."`
}

type userName struct {
	Name string `arg:"" help:"The user's name."`
}

func (n userName) edit(parent *userCommand, change func(*access.User) error) error {
	return access.EditFile(parent.AuthFile, func(f *access.File) error {
		user, err := f.Find(n.Name)
		if err != nil {
			return err
		}
		return change(user)
	})
}

type rightsFlags struct {
	Read  []access.Scope `placeholder:"SCOPE" help:"What to read: *, SCHEMA.*, SCHEMA.TABLE or TABLE."`
	Write []access.Scope `placeholder:"SCOPE" help:"What to read, create, change and drop."`
}

type userAdd struct {
	userName
	rightsFlags
	NoPassword bool `help:"For a user who logs in only with a token or a certificate."`
}

func (c *userAdd) Run(parent *userCommand) error {
	user := &access.User{Name: c.Name, Read: c.Read, Write: c.Write}
	if !c.NoPassword {
		if err := askNewPassword(user); err != nil {
			return err
		}
	}
	return access.EditFile(parent.AuthFile, func(f *access.File) error {
		f.Users = append(f.Users, user)
		return nil
	})
}

type userPassword struct{ userName }

func (c *userPassword) Run(parent *userCommand) error {
	var next access.User
	if err := askNewPassword(&next); err != nil {
		return err
	}
	return c.edit(parent, func(user *access.User) error {
		user.Password = next.Password
		return nil
	})
}

type userToken struct {
	userName
	Label  string `default:"default" help:"Tells a user's tokens apart; a new token replaces that of its label."`
	Revoke bool   `help:"Revoke the token of the label, and make none."`
}

func (c *userToken) Run(parent *userCommand) error {
	token := ""
	err := c.edit(parent, func(user *access.User) error {
		switch {
		case !c.Revoke:
			token = user.NewToken(c.Label)
		case user.Tokens[c.Label] == "":
			return fmt.Errorf("%q has no token of that label; javelin user list shows the labels", c.Name)
		default:
			delete(user.Tokens, c.Label)
		}
		return nil
	})
	if err == nil && token != "" {
		_, err = fmt.Println(token)
	}
	return err
}

var errNoRights = errors.New("name the rights with --read or --write")

type userGrant struct {
	userName
	rightsFlags
}

func (c *userGrant) Run(parent *userCommand) error {
	if len(c.Read)+len(c.Write) == 0 {
		return errNoRights
	}
	return c.edit(parent, func(user *access.User) error {
		user.Read = append(without(user.Read, c.Read), c.Read...)
		user.Write = append(without(user.Write, c.Write), c.Write...)
		return nil
	})
}

func without(held, scopes []access.Scope) []access.Scope {
	return slices.DeleteFunc(held, func(s access.Scope) bool { return slices.Contains(scopes, s) })
}

type userRevoke struct {
	userName
	rightsFlags
}

func (c *userRevoke) Run(parent *userCommand) error {
	if len(c.Read)+len(c.Write) == 0 {
		return errNoRights
	}
	return c.edit(parent, func(user *access.User) error {
		if unheld := append(without(slices.Clone(c.Read), user.Read), without(slices.Clone(c.Write), user.Write)...); len(unheld) > 0 {
			return fmt.Errorf("%q was not granted that right to %s; name it as javelin user list does", c.Name, unheld[0])
		}
		user.Read, user.Write = without(user.Read, c.Read), without(user.Write, c.Write)
		return nil
	})
}

type userRemove struct{ userName }

func (c *userRemove) Run(parent *userCommand) error {
	return access.EditFile(parent.AuthFile, func(f *access.File) error {
		user, err := f.Find(c.Name)
		f.Users = slices.DeleteFunc(f.Users, func(other *access.User) bool { return other == user })
		return err
	})
}

type userList struct{}

func (userList) Run(parent *userCommand) error {
	f, err := access.ReadFile(parent.AuthFile)
	if err != nil {
		return err
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "user\tpassword\ttokens\tread\twrite")
	for _, user := range f.Users {
		fmt.Fprintf(out, "%s\t%t\t%v\t%v\t%v\n", user.Name, user.Password != "", slices.Sorted(maps.Keys(user.Tokens)), user.Read, user.Write)
	}
	return out.Flush()
}

func askNewPassword(user *access.User) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		line, err := bufio.NewReader(os.Stdin).ReadString('\n')
		if err != nil && err != io.EOF {
			return err
		}
		return user.SetPassword(strings.TrimRight(line, "\r\n"))
	}
	password, err := prompt("New password: ")
	if err != nil {
		return err
	}
	if again, err := prompt("Again: "); err != nil || again != password {
		return errors.Join(err, errors.New("the passwords differ"))
	}
	return user.SetPassword(password)
}

// prompt reads a line from the terminal without showing it.
func prompt(question string) (string, error) {
	fmt.Fprint(os.Stderr, question)
	defer fmt.Fprintln(os.Stderr)
	answer, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(answer), err
}
