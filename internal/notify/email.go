package notify

import (
	"context"
	"crypto/tls"
	"net"
	"slices"

	"github.com/wneessen/go-mail"

	"github.com/croft/croft/internal/plan"
)

// emailLimit is far more than anyone reads, and less than any server refuses.
const emailLimit = 100 << 10

// Email says how alerts are mailed, and to whom.
type Email struct {
	To             []string
	From, Host     string
	Port           int
	Encryption     Encryption
	User, Password string
}

// Encryption says when a connection to a mail server starts TLS.
type Encryption int

// The kinds of encryption. StartTLS fails with a server that does not offer it.
const (
	StartTLS Encryption = iota
	ImplicitTLS
	NoTLS
)

func encryptionOf(e *plan.Email) Encryption {
	switch {
	case !e.TLS:
		return NoTLS
	case e.Port == plan.ImplicitTLSPort:
		return ImplicitTLS
	}
	return StartTLS
}

func uniqueAddresses(addresses []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(addresses)))
}

func (e *Email) send(ctx context.Context, to string, m message, trust *tls.Config) error {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := letter.FromFormat(m.platform, e.From); err != nil {
		return err
	}
	if err := letter.To(to); err != nil {
		return err
	}
	letter.Subject(m.title())
	// This keeps an out-of-office reply from coming back.
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, cut(m.body(), emailLimit, nil)+"\n")

	client, err := mail.NewClient(e.Host, e.options(ctx, trust)...)
	if err != nil {
		return err
	}
	// What fails once the server has taken the mail is no reason to send it again.
	if err := client.DialAndSendWithContext(ctx, letter); !letter.IsDelivered() {
		return err
	}
	return nil
}

func (e *Email) options(ctx context.Context, trust *tls.Config) []mail.Option {
	trust.ServerName = e.Host
	// The library heeds ctx only while it connects, and leaves the connection open after a refused login.
	dial := func(dialing context.Context, network, address string) (net.Conn, error) {
		connection, err := new(net.Dialer).DialContext(dialing, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = connection.Close() })
		if e.Encryption == ImplicitTLS {
			return tls.Client(connection, trust), nil
		}
		return connection, nil
	}
	options := []mail.Option{mail.WithPort(e.Port), mail.WithTLSConfig(trust), mail.WithDialContextFunc(dial)}
	if e.Encryption != StartTLS {
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	}
	if e.User != "" {
		// Servers offer other mechanisms that then fail with a token, or with a password that they keep hashed.
		options = append(options, mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin),
			mail.WithUsername(e.User), mail.WithPassword(e.Password))
	}
	return options
}
